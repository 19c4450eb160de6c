// The command line. This is the only source file that sees CLI11, which is slow to compile.
#include <CLI/CLI.hpp>
#include <algorithm>
#include <map>

#include "cli/commands.hpp"
#include "cli/family.hpp"
#include "cli/flags.hpp"
#include "cli/messages.hpp"
#include "core/names.hpp"
#include "core/text.hpp"

namespace lockstep::cli {
namespace {

// Headings in the help, which also say what kind of data their flags suit.
constexpr const char* table_group = "Tables";
constexpr const char* reading_group = "Reading tables (each follows from the content unless given)";
constexpr const char* tensor_group = "Tensors";

constexpr const char* offset_help =
    "Added to a glm's linear predictor, such as the logarithm of an exposure.";

/// `policy` is the help for the words of --missing that are not spellings.
void add_reading_flags(CLI::App& app, io::ReadOptions& reading, const std::string& policy) {
  app.option_defaults()->group(reading_group);
  const std::map<std::string, bool> yes_or_no{{"yes", true}, {"no", false}};
  add_choice(app, "--header", reading.header, yes_or_no, "Whether the first row names the columns.");
  add_choice(app, "--separator", reading.separator,
             {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'}, {"space", ' '}, {"none", io::no_separator}},
             "Or any one character.");
  add_choice(app, "--decimal", reading.decimal, {{"point", '.'}, {"comma", ','}}, "The decimal mark.");
  add_choice(app, "--quoting", reading.quoting, yes_or_no, "Whether double quotes enclose cells.");
  add_choice(app, "--date-order", reading.date_order,
             {{"day_first", io::DateOrder::day_first}, {"month_first", io::DateOrder::month_first}},
             "How to read 01/02/2024.");
  add_count(app, "--skip-lines", reading.skip_lines, "Lines above the table.");
  add_text(app, "--encoding", "NAME", reading.encoding, "Such as windows-1252 or utf-16le.");
  add_list(app, "--missing", "TEXT,", reading.missing, "Further spellings of a missing value." + policy)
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
  CLI::App& app = *parent.add_subcommand(name, help);
  return *app.callback([&app, &arguments, command] {
    arguments.command = command;
    for (const CLI::Option* flag : app.parse_order()) {
      const std::string& group = flag->get_group();
      if (group == tensor_group) arguments.data_flags.emplace_back(flag->get_name(), DataKind::tensor);
      if (group == table_group || group == reading_group) {
        arguments.data_flags.emplace_back(flag->get_name(), DataKind::table);
      }
    }
  });
}

void add_mask(CLI::App& app, Arguments& arguments) {
  app.option_defaults()->group(tensor_group);
  add_text(app, "--mask", "FILE", arguments.mask, "A .npy array: 1 where an entry is observed, else 0.");
}

void add_training_columns(CLI::App& app, const Family& family, Arguments& arguments) {
  app.option_defaults()->group(table_group);
  if (family.has_target()) {
    CLI::Option* target =
        add_text(app, "--target", "COLUMN", arguments.target, "A name, or a position from 0.");
    add_text(app, "--labels", "FILE", arguments.labels, "The target, in a file of one column.")
        ->excludes(target);
  }
  if (!family.has(Ability::synthesis))
    add_text(app, "--weight", "COLUMN", arguments.weight, "The rows' weights.");
  if (family.has(Ability::offsets)) add_text(app, "--offset", "COLUMN", arguments.offset, offset_help);
  add_columns(app, "--columns", arguments.columns, "The only inputs.");
  add_columns(app, "--ignore", arguments.ignore, "Columns that are not inputs.");
  if (family.per_column()) app.add_flag("--per-column", arguments.per_column, "Fit each input on its own.");
  add_list(app, "--valid", "DATA", arguments.valid,
           "Rows to score after the fit, and for gbdt and gru during it. May be repeated.");
  if (family.has_target())
    add_list(app, "--valid-labels", "FILE", arguments.valid_labels, "The target of each --valid file.");
}

bool is_boolean(const Option& option) { return std::holds_alternative<bool*>(option.member); }

std::string formats_of(const Family& family) {
  if (family.data_kind() == DataKind::tensor) return ".npy or FROSTT text.";
  if (family.has(Ability::synthesis)) return "CSV, TSV, Parquet or .npy.";
  return family.has(Ability::texts) ? "CSV, TSV or Parquet." : "CSV, TSV, Parquet, LIBSVM or .npy.";
}

std::string help_of(const Option& option) {
  const std::string usual = option_text(option);
  return concat(option.help, "\nTakes ", option_domain(option), usual.empty() ? "" : "; by default ", usual,
                ".");
}

/// Makes the reader's --encoding serve the family's option of that name too. Its value tells which is meant.
void share_encoding_flag(CLI::App& app, const Option& option, Arguments& arguments) {
  CLI::Option* readers = app.get_option("--encoding");
  const std::string help = concat(readers->get_description(), "\nOr: ", help_of(option));
  app.remove_option(readers);
  const auto take = [&arguments,
                     own = std::get<Choice>(option.member).names](const std::vector<std::string>& words) {
    for (const std::string& word : words) {
      if (std::ranges::count(own, word) > 0) {
        arguments.options.emplace_back("encoding", word);
      } else {
        arguments.reading.encoding = word;
      }
    }
  };
  app.add_option_function<std::vector<std::string>>("--encoding", take, help)
      ->type_name("NAME")
      ->allow_extra_args(false);
}

void add_fit(CLI::App& parent, Family& family, Arguments& arguments) {
  const bool takes_tables = family.data_kind() == DataKind::table;
  CLI::App& app = add_command(parent, family.name(), family.summary(), arguments, fit);
  app.preparse_callback([&arguments, name = family.name()](std::size_t) { arguments.family = name; });
  add_text(app, "DATA", "FILE", arguments.data, formats_of(family))->required();
  add_text(app, "--out", "MODEL", arguments.out, "Where to save the model.")->required();
  if (family.has(Ability::training_on)) {
    add_text(app, "--from", "MODEL", arguments.model,
             "Train on from this model, with its options as the defaults.");
  }
  if (family.has(Ability::texts)) {
    add_text(app, "--vectors", "FILE", arguments.vectors,
             "Word vectors: GloVe, word2vec or fastText's .vec. Without them, vectors are learned.");
  }
  if (family.has(Ability::state_dict)) {
    add_text(app, "--first-weights", "FILE", arguments.first_weights,
             "Start from a PyTorch state dict in a safetensors file, which settles the sizes.");
  }
  if (family.has(Ability::synthesis)) {
    add_text(app, "--centroids", "FILE", arguments.centroids,
             "Encode numeric columns by these mixtures, as `lockstep export` writes them for a gmm.");
  }
  if (takes_tables) {
    add_training_columns(app, family, arguments);
  } else {
    add_mask(app, arguments);
  }

  app.option_defaults()->group(family.summary());
  std::string policy;
  const std::vector<Option> options = family.options();
  for (const Option& option : options) {
    const std::string help = help_of(option);
    // These two share their flags with the reader's options.
    if (option.name == "missing") policy = "\nOr: " + help;
    if (option.name == "missing" || option.name == "encoding") continue;
    add_value(app, flag_of(option.name), is_boolean(option) ? "[true|false]" : "VALUE", help,
              [&arguments, name = option.name](const std::string& text) {
                arguments.options.emplace_back(name, text);
              });
  }
  if (takes_tables) add_reading_flags(app, arguments.reading, policy);
  if (const auto own = std::ranges::find(options, "encoding", &Option::name); own != options.end())
    share_encoding_flag(app, *own, arguments);
  add_device_flags(app, arguments.context);
}

void add_model_commands(CLI::App& tool, Arguments& arguments) {
  CLI::App& predicting =
      add_command(tool, "predict", "Write a model's predictions as CSV", arguments, predict);
  CLI::App& evaluating =
      add_command(tool, "evaluate", "Print a model's metrics as JSON", arguments, evaluate);
  CLI::App& sampling = add_command(tool, "sample", "Write rows drawn from a model as CSV", arguments, sample);
  CLI::App& exporting = add_command(tool, "export", "Write a model's parameters as .npy, CSV or a state dict",
                                    arguments, export_model);
  CLI::App& inspecting =
      add_command(tool, "inspect", "Print a model's options and report as JSON", arguments, inspect);
  CLI::App& listing =
      add_command(tool, "devices", "List the backends, and why any does not start", arguments, list_devices);

  add_count<Index>(sampling, "--rows", arguments.rows, "How many to draw.")->required();
  add_list(sampling, "--where", "COLUMN=VALUE", arguments.where,
           "Draw the other columns given this value. May be repeated.");
  add_count<std::uint64_t>(sampling, "--seed", arguments.seed, "Keys the rows. By default 0.");
  for (CLI::App* app : {&predicting, &sampling})
    add_text(*app, "--out", "FILE", arguments.out, "Instead of standard output.");
  add_text(
      exporting, "--out", "PATH", arguments.out,
      "A folder for .npy files; or NAME.npy or NAME.csv, for files such as NAME.weights.npy.\nFor gmm, glm "
      "and svm, NAME.csv is one table. For gru, the safetensors file of a PyTorch state dict.")
      ->required();
  add_text(exporting, "--table", "NAME", arguments.table,
           "The table to write as CSV. gmm has centroids and clusters; glm has estimates, path "
           "and\npath_coefficients.");
  inspecting.add_flag("--summary", arguments.summary, "For glm, prints the table of estimates instead.");
  for (CLI::App* app : {&predicting, &evaluating, &sampling, &exporting, &inspecting}) {
    add_text(*app, "MODEL", "FILE", arguments.model, "A saved model.")->required();
  }
  add_text(predicting, "DATA", "FILE", arguments.data, "Rows, or for cp the coordinates of entries.")
      ->required();
  add_text(evaluating, "DATA", "FILE", arguments.data, "In any format that the model's fit takes.")
      ->required();

  for (CLI::App* app : {&predicting, &evaluating}) app->option_defaults()->group(table_group);
  add_columns(predicting, "--keep", arguments.keep, "Columns to copy, ahead of the predictions.");
  add_text(evaluating, "--labels", "FILE", arguments.labels, "The target, in a file of one column.");
  add_text(evaluating, "--target", "COLUMN", arguments.target, "The target, where it is not the model's.");
  add_text(evaluating, "--weight", "COLUMN", arguments.weight, "The rows' weights.");
  for (CLI::App* app : {&predicting, &evaluating})
    add_text(*app, "--offset", "COLUMN", arguments.offset,
             "A glm's offsets, where they are not the model's column.");
  predicting.add_flag("--margins", arguments.margins,
                      "Adds a glm's linear predictor, an svm's decision values, or a gru's logits.");
  predicting.add_flag("--pooled", arguments.pooled, "Adds the vector that a gru makes of each text.");
  add_mask(evaluating, arguments);
  evaluating.add_flag("--core-consistency", arguments.core_consistency, "Adds the core consistency.");
  for (CLI::App* app : {&predicting, &evaluating}) {
    add_reading_flags(*app, arguments.reading,
                      "\nOr for glm and svm: error, drop or fill, in place of the model's choice.");
  }
  for (CLI::App* app : {&predicting, &evaluating, &sampling, &exporting, &inspecting, &listing})
    add_device_flags(*app, arguments.context);
}

/// Joins each boolean option to its value, which is true unless "false" follows. Left to take an optional
/// value, CLI11 would swallow the file in "--nonnegative x.npy".
std::vector<std::string> with_booleans_joined(std::vector<std::string> words) {
  if (words.size() < 2 || words[0] != "fit") return words;
  for (const auto& family : all_families()) {
    if (family->name() != words[1]) continue;
    for (const Option& option : family->options()) {
      const auto flag = std::ranges::find(words, flag_of(option.name));
      if (!is_boolean(option) || flag == words.end()) continue;
      const bool has_value = flag + 1 != words.end() && (flag[1] == "true" || flag[1] == "false");
      *flag += "=" + (has_value ? flag[1] : "true");
      if (has_value) words.erase(flag + 1);
    }
  }
  return words;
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
    std::vector<std::string> joined = with_booleans_joined({words + std::min(count, 1), words + count});
    std::ranges::reverse(joined);  // CLI11 takes them from the back.
    tool.parse(joined);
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
