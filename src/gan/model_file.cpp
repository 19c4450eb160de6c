#include "core/model_file.hpp"

#include "gan/encoding/description.hpp"
#include "gan/model_check.hpp"
#include "text/finite.hpp"

namespace lockstep {
namespace {

using Bins = std::vector<gan::Bin>;
using gan::ColumnCode;
using gan::Model;
using gan::Quality;

constexpr int generator_layers = 4;
constexpr int critic_layers = 3;

constexpr std::array<std::pair<const char*, double Quality::*>, 5> quality_scores{{
    {"shapes", &Quality::shapes},
    {"trends", &Quality::trends},
    {"detection", &Quality::detection},
    {"memorised", &Quality::memorised},
    {"copies", &Quality::copies},
}};

/// Calls visit(name, member) for each member of a ColumnCode but its bins, where member(code) is a reference.
template <class Visit>
void for_each_member(const Visit& visit) {
  // clang-format off
  visit("columns.shares",           [](auto& code) -> auto& { return code.shares; });
  visit("columns.ranks",            [](auto& code) -> auto& { return code.ranks; });
  visit("columns.type",             [](auto& code) -> auto& { return code.type; });
  visit("columns.kind",             [](auto& code) -> auto& { return code.kind; });
  visit("columns.has_missing",      [](auto& code) -> auto& { return code.has_missing; });
  visit("columns.step",             [](auto& code) -> auto& { return code.grid.step; });
  visit("columns.scale",            [](auto& code) -> auto& { return code.grid.scale; });
  visit("columns.low",              [](auto& code) -> auto& { return code.low; });
  visit("columns.high",             [](auto& code) -> auto& { return code.high; });
  visit("columns.spelling",         [](auto& code) -> auto& { return code.spelling; });
  visit("columns.unlisted_token",   [](auto& code) -> auto& { return code.unlisted_token; });
  visit("columns.first_identifier", [](auto& code) -> auto& { return code.first_identifier; });
  visit("relations.parents",        [](auto& code) -> auto& { return code.relation.parents; });
  visit("relations.slopes",         [](auto& code) -> auto& { return code.relation.slopes; });
  visit("relations.intercept",      [](auto& code) -> auto& { return code.relation.intercept; });
  visit("relations.curve_x",        [](auto& code) -> auto& { return code.relation.curve_x; });
  visit("relations.curve_y",        [](auto& code) -> auto& { return code.relation.curve_y; });
  visit("relations.low",            [](auto& code) -> auto& { return code.relation.low; });
  visit("relations.high",           [](auto& code) -> auto& { return code.relation.high; });
  visit("relations.spikes",         [](auto& code) -> auto& { return code.relation.spikes; });
  visit("relations.orphans",        [](auto& code) -> auto& { return code.relation.orphans; });
  // clang-format on
}

template <class Member>
using ValueOf = std::remove_reference_t<std::invoke_result_t<Member, ColumnCode&>>;
/// Single values are stored as F64 or I64.
template <class Value>
using Stored = std::conditional_t<std::is_floating_point_v<Value>, double, Index>;

constexpr std::size_t numbers_in_a_piece = 5;

/// A bin is a list of its edge and its pieces' numbers. Each column's own come before its residuals'.
void put_columns(Archive& archive, const std::vector<ColumnCode>& columns) {
  for_each_member([&]<class Member>(const char* name, Member member) {
    if constexpr (std::is_class_v<ValueOf<Member>>) {
      archive.put_lists(name, collect<ValueOf<Member>>(columns, member));
    } else {
      archive.put(name, collect<Stored<ValueOf<Member>>>(columns, member));
    }
  });
  std::vector<std::vector<double>> lists;
  std::vector<Index> counts;
  for (const ColumnCode& code : columns) {
    for (const Bins* bins : {&code.bins, &code.relation.residuals}) {
      counts.push_back(std::ssize(*bins));
      for (const gan::Bin& bin : *bins) {
        std::vector<double>& list = lists.emplace_back(1, bin.edge);
        for (const auto& [low, high, end, mean, deviation] : bin.pieces)
          list.insert(list.end(), {low, high, end, mean, deviation});
      }
    }
  }
  archive.put_lists("bins", lists);
  archive.put("bin_counts", counts);
}

std::vector<ColumnCode> get_columns(const Archive& archive, Index count) {
  if (count > gan::most_columns) fail_damaged("it has ", count, " columns");
  std::vector<ColumnCode> columns(count);
  for_each_member([&]<class Member>(const char* name, Member member) {
    using Value = ValueOf<Member>;
    if constexpr (std::is_class_v<Value>) {
      auto lists = archive.get_lists<Value>(name, count);
      for (Index j = 0; j < count; ++j) member(columns[j]) = std::move(lists[j]);
    } else {
      const auto values = archive.get<Stored<Value>>(name, count);
      for (Index j = 0; j < count; ++j) member(columns[j]) = static_cast<Value>(values[j]);
    }
  });
  Bins all;
  for (const std::vector<double>& list : archive.get_lists<std::vector<double>>("bins")) {
    if (list.size() % numbers_in_a_piece != 1) fail_damaged("a bin has ", list.size(), " numbers");
    all.push_back({{}, list[0]});
    for (std::size_t k = 1; k < list.size(); k += numbers_in_a_piece)
      all.back().pieces.push_back({list[k], list[k + 1], list[k + 2], list[k + 3], list[k + 4]});
  }
  auto bins =
      Archive::cut_into_lists<Bins>("bins", std::move(all), archive.get<Index>("bin_counts", 2 * count));
  for (Index j = 0; j < count; ++j) {
    columns[j].bins = std::move(bins[2 * j]);
    columns[j].relation.residuals = std::move(bins[2 * j + 1]);
  }
  return columns;
}

void require_finite(const std::string& name, std::span<const float> weights) {
  if (!text::all_finite(weights)) fail_damaged("'", name, "' has a value that is not finite");
}

void put_weights(Archive& archive, const std::string& name, std::span<const float> weights, Index rows) {
  require_finite(name, weights);
  const auto bytes = std::as_bytes(weights);
  archive.put_tensor(name, {"F32", {rows, std::ssize(weights) / rows}, {bytes.begin(), bytes.end()}});
}

Matrix<float> get_weights(const Archive& archive, const std::string& name) {
  const StoredTensor& tensor = archive.tensor(name, "F32");
  if (tensor.shape.size() != 2 || tensor.bytes.empty()) fail_damaged("'", name, "' is not a matrix");
  Matrix<float> weights(tensor.shape[0], tensor.shape[1]);
  std::memcpy(weights.data(), tensor.bytes.data(), weights.values().size_bytes());
  require_finite(name, weights.values());
  return weights;
}

}  // namespace

template <>
struct ModelFormat<Model> {
  static constexpr const char* family = "gan";
  static constexpr int version = 1;

  static void check(const Model& model) {
    gan::check_model(model);
    const std::size_t scores = model.quality.column_shapes.size();
    if (scores != 0 && scores != model.columns.size())
      fail_damaged("it has ", scores, " scores for ", model.columns.size(), " columns");
  }

  static void put(Archive& archive, const Model& model) {
    check(model);
    put_options(archive, gan::Options(model.options).fields());
    put_schema(archive, model.schema);
    put_report(archive, model.report);
    put_columns(archive, model.columns);
    for (int k = 0; k < generator_layers; ++k)
      put_weights(archive, concat("generator.", k), model.generator[k].values(), model.generator[k].rows());
    for (int k = 0; k < critic_layers; ++k)
      put_weights(archive, concat("critic.", k), model.critic[k].values(), model.critic[k].rows());
    put_weights(archive, "calibration", model.calibration, 1);
    archive.put("hints", model.hints);
    archive.put("exclusions", model.exclusions);
    archive.put("quality.held_out_rows", std::vector{model.quality.held_out_rows});
    archive.put("quality.scores", collect<double>(quality_scores, [&](const auto& score) {
                  return model.quality.*score.second;
                }));
    archive.put("quality.column_shapes", model.quality.column_shapes);
  }

  static Model get(const Archive& archive) {
    Model model;
    get_options(archive, model.options.fields());
    model.schema = get_schema(archive);
    model.report = get_report(archive);
    model.columns = get_columns(archive, std::ssize(model.schema.inputs));
    for (int k = 0; k < generator_layers; ++k)
      model.generator.push_back(get_weights(archive, concat("generator.", k)));
    for (int k = 0; k < critic_layers; ++k)
      model.critic.push_back(get_weights(archive, concat("critic.", k)));
    const Matrix<float> calibration = get_weights(archive, "calibration");
    model.calibration.assign(calibration.values().begin(), calibration.values().end());
    model.hints = archive.get<std::int32_t>("hints");
    model.exclusions = archive.get<std::int32_t>("exclusions");
    model.quality.held_out_rows = archive.get<Index>("quality.held_out_rows", 1)[0];
    const auto scores = archive.get<double>("quality.scores", std::ssize(quality_scores));
    for (std::size_t k = 0; k < scores.size(); ++k) model.quality.*quality_scores[k].second = scores[k];
    model.quality.column_shapes = archive.get<double>("quality.column_shapes");
    check(model);
    return model;
  }

  static Json json(const Model& model) {
    check(model);
    Json json{{"tokens", model.calibration.size()}, {"columns", gan::columns_json(model)}};
    json["quality"]["held_out_rows"] = model.quality.held_out_rows;
    for (const auto& [name, score] : quality_scores) json["quality"][name] = model.quality.*score;
    json["options"] = options_json(gan::Options(model.options).fields());
    json["report"] = report_json(model.report);
    return json;
  }
};

LOCKSTEP_MODEL_FILE(Model);

}  // namespace lockstep
