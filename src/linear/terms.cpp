#include "lockstep/terms.hpp"

#include <unordered_set>

#include "core/text.hpp"

namespace lockstep {

std::vector<std::string> term_names(const Schema& schema) {
  std::vector<std::string> names;
  std::unordered_set<std::string> taken;
  const auto add = [&](const std::string& wanted) {
    std::string name = wanted;
    for (int copy = 2; !taken.insert(name).second; ++copy) name = concat(wanted, " (", copy, ")");
    names.push_back(std::move(name));
  };
  add("intercept");
  for (const Field& field : schema.inputs) {
    const std::string name = field.name.empty() ? number_text(field.position) : field.name;
    if (!field.categorical) add(name);
    for (const std::string& level : field.levels) add(concat(name, "=", level));
  }
  return names;
}

}  // namespace lockstep
