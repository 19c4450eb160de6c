// Each family lists its options once, in Options::fields(). Validation, flags, JSON, the model file
// and the reference page all read that list.
#pragma once

#include <limits>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "lockstep/table.hpp"

namespace lockstep {

/// The numbers that an option accepts.
struct Range {
  double low = 0;
  double high = std::numeric_limits<double>::max();
  bool excludes_low = false;
};

/// An enum member whose values count from 0, with their names.
struct Choice {
  template <class Enum>
  Choice(Enum* member, std::vector<std::string_view> value_names)
      : field(member),
        get([](const void* p) { return static_cast<int>(*static_cast<const Enum*>(p)); }),
        set([](void* p, int value) { *static_cast<Enum*>(p) = static_cast<Enum>(value); }),
        names(std::move(value_names)) {}

  void* field;
  int (*get)(const void*);
  void (*set)(void*, int);
  std::vector<std::string_view> names;
};

/// A list member whose items come from `names`.
struct Choices {
  std::vector<std::string>* field;
  std::vector<std::string_view> names;
};

/// One member of an Options struct.
struct Option {
  std::string_view name;
  std::variant<int*, std::uint64_t*, double*, bool*, Choice, Choices, std::vector<ColumnId>*,
               std::vector<int>*, std::vector<double>*>
      member;
  Range range;
  std::string_view help;
};

/// Sets an option from text, in which commas separate a list's items. An unknown name or a bad value
/// throws, and suggests the nearest.
LOCKSTEP_API void set_option(std::span<const Option> fields, std::string_view name, std::string_view text);

/// The option's value, as set_option reads it.
LOCKSTEP_API std::string option_text(const Option& option);

/// What the option accepts, in words: "an integer from 2 to 256".
LOCKSTEP_API std::string option_domain(const Option& option);

}  // namespace lockstep
