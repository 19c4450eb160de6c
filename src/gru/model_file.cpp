#include "core/model_file.hpp"

#include "gru/exchange_tensors.hpp"
#include "gru/model_check.hpp"
#include "text/tokeniser.hpp"
#include "text/word_table.hpp"

namespace lockstep {
namespace {

using gru::Model;
using gru::Role;
using text::Coverage;

constexpr std::array<std::pair<const char*, Index Coverage::*>, 6> coverage_counts{{
    {"texts", &Coverage::texts},
    {"empty_texts", &Coverage::empty_texts},
    {"tokens", &Coverage::tokens},
    {"known_tokens", &Coverage::known_tokens},
    {"distinct_tokens", &Coverage::distinct_tokens},
    {"known_distinct_tokens", &Coverage::known_distinct_tokens},
}};

void put_scalings(Archive& archive, const std::string& name, std::span<const gru::Scaling> scalings) {
  archive.put(name + ".centre", collect<double>(scalings, &gru::Scaling::centre));
  archive.put(name + ".scale", collect<double>(scalings, &gru::Scaling::scale));
}

std::vector<gru::Scaling> get_scalings(const Archive& archive, const std::string& name, Index size = -1) {
  const auto centres = archive.get<double>(name + ".centre", size);
  const auto scales = archive.get<double>(name + ".scale", std::ssize(centres));
  std::vector<gru::Scaling> scalings(centres.size());
  for (std::size_t j = 0; j < centres.size(); ++j) scalings[j] = {centres[j], scales[j]};
  return scalings;
}

/// Runs a check whose errors speak of bad data.
template <class Check>
void as_damage(const Check& check) {
  try {
    check();
  } catch (const Error& error) {
    if (error.code() == ErrorCode::damaged_model) throw;
    fail_damaged(error.what());
  }
}

}  // namespace

template <>
struct ModelFormat<Model> {
  static constexpr const char* family = "gru";
  static constexpr int version = 1;

  static void check(const Model& model) {
    gru::check_model(model);
    as_damage([&] { gru::check_finite(model.weights, gru::directions_of(model.options)); });
  }

  static void put(Archive& archive, const Model& model) {
    check(model);
    put_options(archive, gru::Options(model.options).fields());
    put_schema(archive, model.schema);
    put_report(archive, model.report);
    archive.put_text("tokeniser_version", number_text(text::tokeniser_version));
    archive.put_lists("words", text::word_list(model.words));
    archive.put("open_ids", std::vector{static_cast<std::uint8_t>(model.open_ids)});
    archive.put("best_epoch", std::vector{model.best_epoch});
    archive.put("coverage", collect<Index>(coverage_counts,
                                           [&](const auto& count) { return model.coverage.*count.second; }));
    put_scalings(archive, "input_scaling", model.input_scaling);
    put_scalings(archive, "target_scaling", {&model.target_scaling, 1});
    gru::for_each_named(model.weights, gru::directions_of(model.options),
                        [&](const std::string& name, const Matrix<float>& weight, Role role) {
                          if (weight.rows() > 0) archive.put_tensor(name, gru::tensor_of(weight, role));
                        });
  }

  static Model get(const Archive& archive) {
    if (const std::string& stated = archive.text("tokeniser_version");
        stated != number_text(text::tokeniser_version)) {
      fail(ErrorCode::damaged_model, "its tokeniser's version is ", stated,
           ", and this release of lockstep has up to ", text::tokeniser_version);
    }
    Model model;
    get_options(archive, model.options.fields());
    model.schema = get_schema(archive);
    model.report = get_report(archive);
    model.words = text::Vocabulary(archive.get_lists<std::string>("words"));
    model.open_ids = archive.get<std::uint8_t>("open_ids", 1)[0] != 0;
    model.best_epoch = archive.get<Index>("best_epoch", 1)[0];
    const auto counts = archive.get<Index>("coverage", std::ssize(coverage_counts));
    for (std::size_t i = 0; i < counts.size(); ++i) model.coverage.*coverage_counts[i].second = counts[i];
    model.input_scaling = get_scalings(archive, "input_scaling");
    model.target_scaling = get_scalings(archive, "target_scaling", 1)[0];

    const int directions = gru::directions_of(model.options);
    model.weights.cells.resize(model.options.layers * directions);
    gru::for_each_named(
        model.weights, directions, [&](const std::string& name, Matrix<float>& weight, Role role) {
          if (&weight == &model.weights.vectors && !model.input_scaling.empty()) return;
          as_damage([&] { weight = gru::weight_of(name, archive.tensor(name, "F32"), role); });
        });
    check(model);
    return model;
  }

  static Json json(const Model& model) {
    gru::check_model(model);
    const gru::Options& options = model.options;
    const Index vector_values = std::ssize(model.weights.vectors.values());
    Index values = 0;
    gru::for_each_named(model.weights, gru::directions_of(options),
                        [&](const std::string&, const Matrix<float>& weight, Role) {
                          values += std::ssize(weight.values());
                        });
    Json json{{"reads", vector_values == 0       ? "series"
                        : model.words.size() > 0 ? "text"
                                                 : "ids"},
              {"words", model.words.size()},
              {"vectors", model.weights.vectors.rows()},
              {"dimension", options.dimension},
              {"hidden", options.hidden},
              {"layers", options.layers},
              {"directions", gru::directions_of(options)},
              {"outputs", model.outputs()},
              {"parameters", values - vector_values},
              {"vector_parameters", vector_values},
              {"tokeniser_version", text::tokeniser_version},
              {"best_epoch", model.best_epoch}};
    for (const auto& [name, count] : coverage_counts) json["coverage"][name] = model.coverage.*count;
    json["options"] = options_json(gru::Options(options).fields());
    json.update(schema_json(model.schema));
    json["report"] = report_json(model.report);
    return json;
  }
};

LOCKSTEP_MODEL_FILE(Model);

}  // namespace lockstep
