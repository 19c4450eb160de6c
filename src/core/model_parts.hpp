// The parts that every family's model has, in the model file and in `describe`.
#pragma once

#include <nlohmann/json.hpp>

#include "core/archive.hpp"
#include "lockstep/options.hpp"
#include "lockstep/report.hpp"
#include "lockstep/schema.hpp"

namespace lockstep {

using Json = nlohmann::ordered_json;

/// Bytes that are not UTF-8 become U+FFFD.
std::string json_text(const Json& json, int indent = -1);

Json options_json(std::span<const Option> fields);
Json schema_json(const Schema& schema);
Json report_json(const FitReport& report);

void put_options(Archive& archive, std::span<const Option> fields);
void put_schema(Archive& archive, const Schema& schema);
/// A prefix to its names lets a file hold several.
void put_report(Archive& archive, const FitReport& report, const std::string& prefix = "");

/// An option that the file lacks keeps its value.
void get_options(const Archive& archive, std::span<const Option> fields);
Schema get_schema(const Archive& archive);
FitReport get_report(const Archive& archive, const std::string& prefix = "");

/// One member of each item.
template <class T, class Items, class Member>
std::vector<T> collect(const Items& items, const Member& member) {
  std::vector<T> values;
  values.reserve(std::size(items));
  for (const auto& item : items) values.push_back(static_cast<T>(std::invoke(member, item)));
  return values;
}

}  // namespace lockstep
