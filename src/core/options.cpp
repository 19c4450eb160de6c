#include "core/options.hpp"

#include <algorithm>

#include "core/names.hpp"
#include "core/overloaded.hpp"
#include "core/text.hpp"

namespace lockstep {
namespace {

template <class T>
concept Arithmetic = std::is_arithmetic_v<T>;

[[noreturn]] void reject(const Option& option, std::string_view value, std::string_view hint = "") {
  fail(ErrorCode::invalid_argument, "option '", option.name, "' is '", value, "', but must be ",
       option_domain(option), hint);
}

int position_of(const Option& option, const std::vector<std::string_view>& names, std::string_view value) {
  const auto match = std::find(names.begin(), names.end(), value);
  if (match == names.end()) {
    reject(option, value, suggestion(value, std::vector<std::string>(names.begin(), names.end())));
  }
  return static_cast<int>(match - names.begin());
}

std::vector<std::string> list_items(std::string_view text) {
  std::vector<std::string> items;
  while (!text.empty()) {
    const std::string_view item = text.substr(0, text.find(','));
    text.remove_prefix(std::min(item.size() + 1, text.size()));
    const std::size_t first = item.find_first_not_of(' ');
    if (first != std::string_view::npos) {
      items.emplace_back(item.substr(first, item.find_last_not_of(' ') + 1 - first));
    }
  }
  return items;
}

template <class Number>
Number read_number(const Option& option, std::string_view text) {
  const auto value = parse_number<Number>(text);
  if (!value) reject(option, text);
  return *value;
}

template <class Number>
void check_range(const Option& option, Number number) {
  const auto value = static_cast<double>(number);
  const auto [low, high, excludes_low] = option.range;
  if (!((excludes_low ? value > low : value >= low) && value <= high)) reject(option, number_text(number));
}

std::string range_text(const Range& range) {
  std::string text = concat(range.excludes_low ? " above " : " from ", range.low);
  if (range.high < Range{}.high) text += concat(range.excludes_low ? " and up to " : " to ", range.high);
  return text;
}

void validate(const Option& option) {
  std::visit(Overloaded{
                 [&]<class Number>(Number* member) { check_range(option, *member); },
                 [](bool*) {},
                 [&]<Arithmetic Number>(std::vector<Number>* numbers) {
                   for (const Number number : *numbers) check_range(option, number);
                 },
                 [&](const Choice& choice) {
                   const int value = choice.get(choice.field);
                   if (value < 0 || value >= std::ssize(choice.names)) reject(option, number_text(value));
                 },
                 [&](const Choices& choices) {
                   for (const std::string& item : *choices.field) position_of(option, choices.names, item);
                 },
                 [](std::vector<ColumnId>*) {},
             },
             option.member);
}

}  // namespace

void validate_options(std::span<const Option> fields) {
  for (const Option& option : fields) validate(option);
}

void set_option(std::span<const Option> fields, std::string_view name, std::string_view text) {
  const auto option =
      std::find_if(fields.begin(), fields.end(), [&](const Option& o) { return o.name == name; });
  if (option == fields.end()) {
    std::vector<std::string> known;
    for (const Option& field : fields) known.emplace_back(field.name);
    fail(ErrorCode::invalid_argument, "there is no option '", name, "'", suggestion(name, known));
  }
  std::visit(
      Overloaded{
          [&]<class Number>(Number* member) { *member = read_number<Number>(*option, text); },
          [&](bool* member) {
            *member = position_of(*option, {"false", "true"}, text) != 0;
          },
          [&]<Arithmetic Number>(std::vector<Number>* numbers) {
            numbers->clear();
            for (const std::string& item : list_items(text))
              numbers->push_back(read_number<Number>(*option, item));
          },
          [&](const Choice& choice) { choice.set(choice.field, position_of(*option, choice.names, text)); },
          [&](const Choices& choices) { *choices.field = list_items(text); },
          [&](std::vector<ColumnId>* columns) {
            const std::vector<std::string> items = list_items(text);
            columns->assign(items.begin(), items.end());
          },
      },
      option->member);
  validate(*option);
}

std::string option_text(const Option& option) {
  return std::visit(
      Overloaded{
          []<class Number>(Number* member) { return number_text(*member); },
          [](bool* member) { return std::string(*member ? "true" : "false"); },
          []<Arithmetic Number>(std::vector<Number>* numbers) {
            std::vector<std::string> items;
            for (const Number number : *numbers) items.push_back(number_text(number));
            return join(items, ",");
          },
          [](const Choice& choice) { return std::string(choice.names.at(choice.get(choice.field))); },
          [](const Choices& choices) { return join(*choices.field, ","); },
          [](std::vector<ColumnId>* columns) {
            std::vector<std::string> items;
            for (const ColumnId& column : *columns) items.push_back(column.text);
            return join(items, ",");
          },
      },
      option.member);
}

std::string option_domain(const Option& option) {
  return std::visit(Overloaded{
                        [&]<class Number>(Number*) {
                          return (std::is_integral_v<Number> ? "an integer" : "a number") +
                                 range_text(option.range);
                        },
                        [](bool*) { return std::string("true or false"); },
                        [&](std::vector<int>*) { return "integers" + range_text(option.range); },
                        [&](std::vector<double>*) { return "numbers" + range_text(option.range); },
                        [](const Choice& choice) { return "one of " + join(choice.names, ", "); },
                        [](const Choices& choices) { return "any of " + join(choices.names, ", "); },
                        [](std::vector<ColumnId>*) { return std::string("column names or positions"); },
                    },
                    option.member);
}

}  // namespace lockstep
