#include "core/model_parts.hpp"

#include "core/options.hpp"
#include "core/overloaded.hpp"

namespace lockstep {
namespace {

constexpr std::array stop_reasons{"completed", "early_stopping", "cancelled", "converged", "stalled"};

Json field_json(const Field& field) {
  Json json{{"name", field.name},
            {"position", field.position},
            {"type", field.categorical ? "categorical" : "numeric"}};
  if (field.categorical) json["levels"] = field.levels.size();
  return json;
}

}  // namespace

std::string json_text(const Json& json, int indent) {
  return json.dump(indent, ' ', false, Json::error_handler_t::replace);
}

Json options_json(std::span<const Option> fields) {
  Json json = Json::object();
  for (const Option& option : fields) {
    json[std::string(option.name)] =
        std::visit(Overloaded{[](const auto* number) { return Json(*number); },
                              [&](const Choice&) { return Json(option_text(option)); },
                              [](const Choices& choices) { return Json(*choices.field); },
                              [](std::vector<ColumnId>* columns) {
                                return Json(collect<std::string>(*columns, &ColumnId::text));
                              }},
                   option.member);
  }
  return json;
}

void put_options(Archive& archive, std::span<const Option> fields) {
  archive.put_text("options", json_text(options_json(fields)));
}

void get_options(const Archive& archive, std::span<const Option> fields) {
  try {
    const Json json = Json::parse(archive.text("options"));
    for (const Option& option : fields) {
      const auto value = json.find(std::string(option.name));
      if (value == json.end()) continue;
      std::visit(
          Overloaded{[&](auto* number) { value->get_to(*number); },
                     [&](const Choice&) { set_option(fields, option.name, value->get<std::string>()); },
                     [&](const Choices& choices) { value->get_to(*choices.field); },
                     [&](std::vector<ColumnId>* columns) {
                       const auto names = value->get<std::vector<std::string>>();
                       columns->assign(names.begin(), names.end());
                     }},
          option.member);
    }
    validate_options(fields);
  } catch (const Json::exception&) {
    fail_damaged("its options cannot be read");
  } catch (const Error& error) {
    fail_damaged(error.what());
  }
}

Json schema_json(const Schema& schema) {
  Json target = field_json(schema.target);
  if (schema.target.categorical) {
    target["classes"] = schema.target.levels;
    if (schema.target.levels.size() == 2) target["positive"] = schema.target.levels[1];
  }
  return {{"target", target}, {"inputs", collect<Json>(schema.inputs, field_json)}};
}

// The fields are the inputs and then the target. Their texts are stored as bytes, whatever their encoding.
void put_schema(Archive& archive, const Schema& schema) {
  std::vector<Field> fields = schema.inputs;
  fields.push_back(schema.target);
  std::vector<std::string> levels;
  for (const Field& field : fields) levels.insert(levels.end(), field.levels.begin(), field.levels.end());
  archive.put("schema.width", std::vector{schema.width});
  archive.put("schema.positions", collect<Index>(fields, &Field::position));
  archive.put("schema.categorical", collect<std::uint8_t>(fields, &Field::categorical));
  archive.put("schema.level_counts",
              collect<Index>(fields, [](const Field& field) { return field.levels.size(); }));
  archive.put_lists("schema.names", collect<std::string>(fields, &Field::name));
  archive.put_lists("schema.levels", levels);
}

Schema get_schema(const Archive& archive) {
  const auto positions = archive.get<Index>("schema.positions");
  const Index count = std::ssize(positions);
  if (count < 2) fail_damaged("it has no inputs");
  const auto categorical = archive.get<std::uint8_t>("schema.categorical", count);
  auto names = archive.get_lists<std::string>("schema.names", count);
  auto levels = Archive::cut_into_lists<std::vector<std::string>>(
      "schema.levels", archive.get_lists<std::string>("schema.levels"),
      archive.get<Index>("schema.level_counts", count));
  Schema schema{.inputs = {}, .target = {}, .width = archive.get<Index>("schema.width", 1)[0]};
  for (Index i = 0; i < count; ++i) {
    schema.inputs.push_back({std::move(names[i]), positions[i], categorical[i] != 0, std::move(levels[i])});
  }
  schema.target = std::move(schema.inputs.back());
  schema.inputs.pop_back();
  return schema;
}

Json report_json(const FitReport& report) {
  Json history = Json::object();
  for (const Curve& curve : report.history) history[curve.name] = curve.values;
  return {{"stop_reason", stop_reasons.at(static_cast<std::size_t>(report.stop_reason))},
          {"rows", report.rows},
          {"steps", report.steps},
          {"warnings", report.warnings},
          {"history", history}};
}

void put_report(Archive& archive, const FitReport& report, const std::string& prefix) {
  archive.put(prefix + "report.outcome",
              std::vector{static_cast<Index>(report.stop_reason), report.rows, report.steps});
  archive.put_lists(prefix + "report.warnings", report.warnings);
  archive.put_lists(prefix + "report.curve_names", collect<std::string>(report.history, &Curve::name));
  archive.put_lists(prefix + "report.curves", collect<std::vector<double>>(report.history, &Curve::values));
}

FitReport get_report(const Archive& archive, const std::string& prefix) {
  const auto outcome = archive.get<Index>(prefix + "report.outcome", 3);
  if (outcome[0] < 0 || outcome[0] >= std::ssize(stop_reasons))
    fail_damaged("its stop reason is ", outcome[0]);
  FitReport report{static_cast<StopReason>(outcome[0]),
                   outcome[1],
                   outcome[2],
                   {},
                   archive.get_lists<std::string>(prefix + "report.warnings")};
  const auto names = archive.get_lists<std::string>(prefix + "report.curve_names");
  const auto curves = archive.get_lists<std::vector<double>>(prefix + "report.curves", std::ssize(names));
  for (std::size_t i = 0; i < names.size(); ++i) report.history.push_back({names[i], curves[i]});
  return report;
}

}  // namespace lockstep
