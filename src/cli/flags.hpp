// Flags of each type, for arguments.cpp.
#pragma once

#include <CLI/CLI.hpp>
#include <map>
#include <optional>
#include <utility>

#include "core/text.hpp"
#include "lockstep/table.hpp"

namespace lockstep::cli {

template <class Take>
CLI::Option* add_value(CLI::App& app, const std::string& flag, const std::string& type,
                       const std::string& help, Take take) {
  return app.add_option_function<std::string>(flag, take, help)->type_name(type);
}

inline CLI::Option* add_text(CLI::App& app, const std::string& flag, const std::string& type,
                             std::string& text, const std::string& help) {
  return add_value(app, flag, type, help, [&text](const std::string& value) { text = value; });
}

/// Each use of the flag takes one word, so that a list never swallows the file after it.
template <class Item>
CLI::Option* add_list(CLI::App& app, const std::string& flag, const std::string& type,
                      std::vector<Item>& list, const std::string& help) {
  const auto take = [&list](const std::vector<std::string>& items) {
    list.assign(items.begin(), items.end());
  };
  return app.add_option_function<std::vector<std::string>>(flag, take, help)
      ->type_name(type)
      ->allow_extra_args(false);
}

inline CLI::Option* add_columns(CLI::App& app, const std::string& flag, std::vector<ColumnId>& columns,
                                const std::string& help) {
  return add_list(app, flag, "COLUMN,", columns, help)->delimiter(',');
}

template <class Number = int, class Count>
CLI::Option* add_count(CLI::App& app, const std::string& flag, Count& count, const std::string& help) {
  return add_value(app, flag, "N", help, [&count, flag](const std::string& text) {
    const std::optional<Number> value = parse_number<Number>(text);
    if (!value || std::cmp_less(*value, 0))
      fail(ErrorCode::invalid_argument, flag, " is '", text, "', but must be an integer from 0");
    count = *value;
  });
}

template <class T>
void add_choice(CLI::App& app, const std::string& flag, std::optional<T>& choice,
                const std::map<std::string, T>& values, const std::string& help) {
  std::vector<std::string> names;
  names.reserve(values.size());
  for (const auto& entry : values) names.push_back(entry.first);
  add_value(app, flag, join(names, "|"), help, [=, &choice](const std::string& text) {
    if constexpr (std::is_same_v<T, char>) {
      if (text.size() == 1) return void(choice = text.front());
    }
    if (!values.contains(text)) {
      fail(ErrorCode::invalid_argument, flag, " is '", text, "', but must be one of ", join(names, ", "));
    }
    choice = values.at(text);
  });
}

}  // namespace lockstep::cli
