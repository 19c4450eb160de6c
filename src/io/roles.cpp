#include "io/roles.hpp"

#include <algorithm>

#include "core/names.hpp"

namespace lockstep::io {
namespace {

Role role_of(const Field& field) {
  return field.categorical ? Role{Role::text, &field.levels} : Role{Role::number};
}

/// Finds the schema's columns as a model does. A file that does not fit is left for the model to refuse.
void follow_schema(const Schema& schema, const ColumnNames& columns, Role text, std::vector<Role>& roles) {
  std::ranges::fill(roles, text);
  if (const auto j = place_of(schema.target, schema, columns)) roles.at(*j) = role_of(schema.target);
  for (const Field& input : schema.inputs) {
    if (input.categorical && text.kind == Role::verbatim) continue;
    if (const auto j = place_of(input, schema, columns)) roles.at(*j) = role_of(input);
  }
}

}  // namespace

std::vector<Role> assign_roles(const std::vector<std::string>& names, const ReadOptions& options) {
  const ColumnNames columns(names, std::ssize(names));
  const Role text{options.texts ? Role::verbatim : Role::text};
  std::vector<Role> roles(names.size(), options.used.empty() && !options.texts ? Role{} : text);
  for (const ColumnId& column : options.used) roles[columns.position(column)] = {};
  if (options.schema) follow_schema(*options.schema, columns, text, roles);
  for (const ColumnId& column : options.as_number) roles[columns.position(column)] = {Role::number};
  for (const ColumnId& column : options.as_text) roles[columns.position(column)] = text;
  return roles;
}

}  // namespace lockstep::io
