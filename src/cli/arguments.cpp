// The command line. This is the only file that sees CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <map>

#include "cli/commands.hpp"
#include "cli/family.hpp"
#include "cli/messages.hpp"
#include "core/names.hpp"
#include "core/text.hpp"

namespace lockstep::cli {
namespace {

template <class Take>
CLI::Option* add_value(CLI::App& app, const std::string& flag, const std::string& type,
                       const std::string& help, Take take) {
  return app.add_option_function<std::string>(flag, take, help)->type_name(type);
}

CLI::Option* add_text(CLI::App& app, const std::string& flag, const std::string& type, std::string& text,
                      const std::string& help) {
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

CLI::Option* add_columns(CLI::App& app, const std::string& flag, std::vector<ColumnId>& columns,
                         const std::string& help) {
  return add_list(app, flag, "COLUMN,", columns, help)->delimiter(',');
}

template <class Count>
void add_count(CLI::App& app, const std::string& flag, Count& count, const std::string& help) {
  add_value(app, flag, "N", help, [&count, flag](const std::string& text) {
    const int value = parse_number<int>(text).value_or(-1);
    if (value < 0) fail(ErrorCode::invalid_argument, flag, " is '", text, "', but must be an integer from 0");
    count = value;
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

void add_reading_flags(CLI::App& app, io::ReadOptions& reading) {
  app.option_defaults()->group("Reading files (each follows from the content unless given)");
  const std::map<std::string, bool> yes_or_no{{"yes", true}, {"no", false}};
  add_choice(app, "--header", reading.header, yes_or_no, "Whether the first row names the columns.");
  add_choice(app, "--separator", reading.separator,
             {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"space", ' '}}, "Or any one character.");
  add_choice(app, "--decimal", reading.decimal, {{"point", '.'}, {"comma", ','}}, "The decimal mark.");
  add_choice(app, "--quoting", reading.quoting, yes_or_no, "Whether double quotes enclose cells.");
  add_choice(app, "--date-order", reading.date_order,
             {{"day_first", io::DateOrder::day_first}, {"month_first", io::DateOrder::month_first}},
             "How to read 01/02/2024.");
  add_count(app, "--skip-lines", reading.skip_lines, "Lines above the table.");
  add_text(app, "--encoding", "NAME", reading.encoding, "Such as windows-1252 or utf-16le.");
  add_list(app, "--missing", "TEXT,", reading.missing, "Further spellings of a missing value.")
      ->delimiter(',');
  add_columns(app, "--as-text", reading.as_text, "Columns to read as categories.");
  add_columns(app, "--as-number", reading.as_number, "Columns that must hold numbers or dates.");
}

void add_device_flags(CLI::App& app, ContextOptions& context) {
  app.option_defaults()->group("Running");
  add_text(app, "--device", "auto|cpu|cuda[:N]", context.device, "Where to run.");
  add_count(app, "--threads", context.threads, "Host threads. 0 is one for each core.");
  if (app.get_option_no_throw("--seed") == nullptr) {
    add_value(app, "--seed", "N", "Has no effect on a command that draws nothing.",
              [](const std::string&) {});
  }
}

CLI::App& add_command(CLI::App& parent, const std::string& name, const std::string& help,
                      Arguments& arguments, decltype(Arguments::command) command) {
  return *parent.add_subcommand(name, help)->callback([&arguments, command] { arguments.command = command; });
}

void add_fit(CLI::App& parent, Family& family, Arguments& arguments) {
  CLI::App& app = add_command(parent, family.name(), family.summary(), arguments, fit);
  app.preparse_callback([&arguments, name = family.name()](std::size_t) { arguments.family = name; });
  add_text(app, "DATA", "FILE", arguments.data, "CSV, TSV, Parquet, LIBSVM or .npy.")->required();
  add_text(app, "--out", "MODEL", arguments.out, "Where to save the model.")->required();
  CLI::Option* target =
      add_text(app, "--target", "COLUMN", arguments.target, "A name, or a position from 0.");
  add_text(app, "--labels", "FILE", arguments.labels, "The target, in a file of one column.")
      ->excludes(target);
  add_text(app, "--weight", "COLUMN", arguments.weight, "The rows' weights.");
  add_columns(app, "--columns", arguments.columns, "The only inputs.");
  add_columns(app, "--ignore", arguments.ignore, "Columns that are not inputs.");
  add_list(app, "--valid", "DATA", arguments.valid, "Rows to score during the fit. May be repeated.");
  add_list(app, "--valid-labels", "FILE", arguments.valid_labels, "The target of each --valid file.");
  add_text(app, "--from", "MODEL", arguments.model,
           "Train on from this model, with its options as the defaults.");

  app.option_defaults()->group(family.summary());
  for (const Option& option : family.options()) {
    const std::string usual = option_text(option);
    const std::string help = concat(option.help, "\nTakes ", option_domain(option),
                                    usual.empty() ? "" : "; by default ", usual, ".");
    add_value(app, flag_of(option.name), "VALUE", help,
              [&arguments, name = option.name](const std::string& text) {
                arguments.options.emplace_back(name, text);
              });
  }
  add_reading_flags(app, arguments.reading);
  add_device_flags(app, arguments.context);
}

void add_model_commands(CLI::App& tool, Arguments& arguments) {
  CLI::App& predicting =
      add_command(tool, "predict", "Write a model's predictions as CSV", arguments, predict);
  CLI::App& evaluating =
      add_command(tool, "evaluate", "Print a model's metrics as JSON", arguments, evaluate);
  CLI::App& inspecting =
      add_command(tool, "inspect", "Print a model's options and report as JSON", arguments, inspect);
  CLI::App& listing =
      add_command(tool, "devices", "List the backends, and why any does not start", arguments, list_devices);

  add_text(predicting, "--out", "FILE", arguments.out, "Instead of standard output.");
  add_columns(predicting, "--keep", arguments.keep, "Columns to copy, ahead of the predictions.");
  add_text(evaluating, "--labels", "FILE", arguments.labels, "The target, in a file of one column.");
  add_text(evaluating, "--target", "COLUMN", arguments.target, "The target, where it is not the model's.");
  add_text(evaluating, "--weight", "COLUMN", arguments.weight, "The rows' weights.");
  for (CLI::App* app : {&predicting, &evaluating, &inspecting}) {
    add_text(*app, "MODEL", "FILE", arguments.model, "A saved model.")->required();
  }
  for (CLI::App* app : {&predicting, &evaluating}) {
    add_text(*app, "DATA", "FILE", arguments.data, "CSV, TSV, Parquet, LIBSVM or .npy.")->required();
    add_reading_flags(*app, arguments.reading);
  }
  for (CLI::App* app : {&predicting, &evaluating, &inspecting, &listing})
    add_device_flags(*app, arguments.context);
}

/// Names the word that was not understood, with the nearest that would have been.
[[noreturn]] void reject(const CLI::App& tool, const CLI::ParseError& error) {
  const CLI::App* app = &tool;
  while (!app->get_subcommands().empty()) app = app->get_subcommands().front();

  const std::vector<std::string> unknown = tool.remaining(/*recurse=*/true);
  std::vector<std::string> known;
  for (const CLI::App* command : app->get_subcommands({})) known.push_back(command->get_name());
  if (!known.empty()) {
    const std::string noun = app == &tool ? "command" : "family";
    if (unknown.empty()) fail(ErrorCode::invalid_argument, "name a ", noun, ": ", join(known, ", "));
    fail(ErrorCode::invalid_argument, "there is no ", noun, " '", unknown.front(), "' among ",
         join(known, ", "), suggestion(unknown.front(), known));
  }
  for (const CLI::Option* option : app->get_options()) known.push_back(option->get_name());
  for (const std::string& word : unknown) {
    const std::string flag = word.substr(0, word.find('='));
    if (flag.starts_with('-'))
      fail(ErrorCode::invalid_argument, "there is no flag ", flag, suggestion(flag, known));
  }
  fail(ErrorCode::invalid_argument, error.what());
}

}  // namespace

std::optional<Arguments> parse_arguments(int count, const char* const* words) {
  Arguments arguments;
  CLI::App tool("Machine learning whose CPU and GPU backends agree.", "lockstep");
  tool.set_version_flag("--version", std::string(version()));
  CLI::App* fitting = tool.add_subcommand("fit", "Train a model of one family, and save it");
  for (const auto& family : all_families()) add_fit(*fitting, *family, arguments);
  add_model_commands(tool, arguments);
  tool.require_subcommand(1);
  fitting->require_subcommand(1);

  try {
    tool.parse(count, words);
  } catch (const CLI::Success& request) {
    tool.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    reject(tool, error);
  }
  arguments.reading.threads = arguments.context.threads;
  arguments.reading.on_note = [](const std::string& note) { tell("note", note); };
  return arguments;
}

}  // namespace lockstep::cli
