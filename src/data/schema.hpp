// Learning a Schema from training data, and finding its columns in other data.
#pragma once

#include "data/levels.hpp"

namespace lockstep {

/// Which columns of the training data are what.
struct ColumnRoles {
  const Values& target;
  const Values& weights;
  const std::vector<ColumnId>& ignored;
  const std::vector<ColumnId>& categorical;
  Values offsets{};
};

/// The name of a column that is given apart from the inputs, and its place if it is one of the source's too.
Field field_of(const Source& source, const Values& values);

/// The names, places and kinds of the inputs, from no more than the source's shape.
Schema choose_columns(const Source& source, const ColumnRoles& roles);

/// All but the target's kind and levels.
Schema learn_schema(Runtime& runtime, Reader& x, const ColumnRoles& roles);

/// The source's column for each of the schema's inputs. A CSR matrix may lack the last ones, which are then
/// zero.
std::vector<std::int32_t> match_columns(const Schema& schema, const Source& x);

/// Whether the inputs' positions ascend, avoid the target's, and lie within a width that is allowed.
bool is_sound(const Schema& schema);

/// For training on: throws if the target or a column to ignore is among the schema's inputs.
void check_roles(const Schema& schema, const Source& x, const Values& target,
                 const std::vector<ColumnId>& ignored);

/// Adds the levels of `x` that the schema lacks. Returns, for each input, each old level's new place.
std::vector<std::vector<std::int32_t>> extend_levels(Runtime& runtime, Reader& x, Schema& schema);

}  // namespace lockstep
