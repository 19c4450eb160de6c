#include "io/roles.hpp"

#include <algorithm>

#include "core/names.hpp"

namespace lockstep::io {
namespace {

Role role_of(const Field& field) {
  return field.categorical ? Role{Role::text, &field.levels} : Role{Role::number};
}

/// Finds the schema's columns as a model does. A file that does not fit is left for the model to refuse.
void follow_schema(const Schema& schema, const ColumnNames& columns, std::vector<Role>& roles) {
  const bool by_name = columns.named() && std::ranges::any_of(schema.inputs, [](const Field& input) {
                         return !input.name.empty();
                       });
  const bool lacks_target = schema.target.position >= 0 && columns.width() == schema.width - 1;
  const auto place = [&](const Field& field) -> std::optional<Index> {
    if (by_name) return columns.find(field.name);
    if (field.position < 0) return std::nullopt;
    if (columns.width() == schema.width) return field.position;
    if (&field == &schema.target) return std::nullopt;
    if (lacks_target) return field.position - (field.position > schema.target.position ? 1 : 0);
    if (columns.width() == std::ssize(schema.inputs)) return &field - schema.inputs.data();
    return std::nullopt;
  };

  std::ranges::fill(roles, Role{Role::text});
  if (const auto j = place(schema.target)) roles.at(*j) = role_of(schema.target);
  for (const Field& input : schema.inputs) {
    if (const auto j = place(input)) roles.at(*j) = role_of(input);
  }
}

}  // namespace

std::vector<Role> assign_roles(const std::vector<std::string>& names, const ReadOptions& options) {
  const ColumnNames columns(names, std::ssize(names));
  std::vector<Role> roles(names.size(), Role{options.used.empty() ? Role::inferred : Role::text});
  for (const ColumnId& column : options.used) roles[columns.position(column)] = {};
  if (options.schema) follow_schema(*options.schema, columns, roles);
  for (const ColumnId& column : options.as_number) roles[columns.position(column)] = {Role::number};
  for (const ColumnId& column : options.as_text) roles[columns.position(column)] = {Role::text};
  return roles;
}

}  // namespace lockstep::io
