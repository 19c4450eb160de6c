#include "gan/encoding/description.hpp"

#include <algorithm>

#include "gan/encoding/dates.hpp"
#include "gan/encoding/tokens.hpp"

namespace lockstep::gan {
namespace {

const char* type_name(const ColumnCode& code, const Field& field) {
  if (code.type == ColumnType::identifier) return "identifier";
  if (code.type == ColumnType::date) return "date";
  if (code.has_missing && token_count(code) == 1) return "empty";
  if (code.type == ColumnType::category) {
    if (field.levels == std::vector<std::string>{"false", "true"}) return "boolean";
    return field.levels.size() == 1 ? "constant" : "category";
  }
  if (code.low == code.high && code.bins.size() == 1) return "constant";
  if (code.bins.size() == 2 && code.low == 0 && code.high == 1 &&
      std::ranges::all_of(code.bins, is_one_value))
    return "boolean";
  return code.grid.step > 0 && code.grid.scale == 1 ? "integer" : "number";
}

Json relation_json(const Model& model, const Relation& relation) {
  Json json{{"parents", collect<Json>(relation.parents, [&](std::int32_t parent) {
               const Field& field = model.schema.inputs[parent];
               return field.name.empty() ? number_text(field.position) : field.name;
             })}};
  if (relation.curve_x.empty()) {
    json["slopes"] = relation.slopes;
    json["intercept"] = relation.intercept;
  } else {
    json["curve_knots"] = relation.curve_x.size();
  }
  json["residual_tokens"] = relation.residuals.size();
  return json;
}

}  // namespace

Json columns_json(const Model& model) {
  Json columns = Json::array();
  for (std::size_t j = 0; j < model.columns.size(); ++j) {
    const ColumnCode& code = model.columns[j];
    const Field& field = model.schema.inputs[j];
    Json json{{"name", field.name},
              {"position", field.position},
              {"type", type_name(code, field)},
              {"tokens", code.shares.size()},
              {"missing", code.has_missing ? code.shares.back() : 0}};
    if (code.type == ColumnType::date) {
      json["range"] =
          Json::array({write_date(code.low, code.spelling), write_date(code.high, code.spelling)});
    } else if (code.type == ColumnType::number) {
      json["range"] = {code.low, code.high};
      json["precision"] = unit_of(code.grid);
    } else {
      json["levels"] = field.levels.size();
    }
    if (!code.relation.parents.empty()) json["relation"] = relation_json(model, code.relation);
    if (!model.quality.column_shapes.empty()) json["shape"] = model.quality.column_shapes[j];
    columns.push_back(std::move(json));
  }
  return columns;
}

}  // namespace lockstep::gan
