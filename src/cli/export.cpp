// The command that writes a model's parameters for other programs, one array or table to a file.
#include <algorithm>

#include "cli/commands.hpp"
#include "cli/family.hpp"
#include "cli/interrupt.hpp"
#include "cli/messages.hpp"
#include "cli/output.hpp"
#include "core/names.hpp"
#include "core/text.hpp"

namespace lockstep::cli {
namespace {

namespace fs = std::filesystem;

/// Version 1.0 of the format, whose values start at a multiple of 64 bytes.
void write_as_npy(std::ostream& out, const Parameter& parameter) {
  constexpr std::string_view magic("\x93NUMPY\x01\x00", 8);
  constexpr std::size_t alignment = 64;
  std::string header = "{'descr': '<f8', 'fortran_order': False, 'shape': (";
  for (const Index size : parameter.shape) header += concat(size, ",");
  header += ")}";
  while ((magic.size() + sizeof(std::uint16_t) + header.size() + 1) % alignment != 0) header += ' ';
  header += '\n';
  out << magic << static_cast<char>(header.size() % 256) << static_cast<char>(header.size() / 256) << header;
  out.write(reinterpret_cast<const char*>(parameter.values.data()),
            static_cast<std::streamsize>(parameter.values.size_bytes()));
}

void write_as_csv(std::ostream& out, const Parameter& parameter) {
  const bool is_matrix = parameter.shape.size() == 2;
  const Index width = is_matrix ? parameter.shape[1] : 1;
  std::vector<Column> columns;
  for (Index j = 0; j < width; ++j) {
    std::vector<double> values(parameter.shape[0]);
    for (Index i = 0; i < std::ssize(values); ++i) values[i] = parameter.values[i * width + j];
    columns.push_back(Column::numeric(is_matrix ? concat(parameter.heading, "_", j) : parameter.heading,
                                      std::move(values)));
  }
  write_csv(out, columns);
}

bool names_a_format(const fs::path& out) { return out.extension() == ".npy" || out.extension() == ".csv"; }

/// "amino.weights.csv" for "amino.csv", and "amino/weights.npy" for "amino".
fs::path file_for(const fs::path& out, const Parameter& parameter) {
  if (!names_a_format(out)) return out / (parameter.name + ".npy");
  return fs::path(out).replace_extension(parameter.name + out.extension().string());
}

Exit export_table(const Arguments& arguments, const Family& family, const std::vector<NamedTable>& tables) {
  if (tables.empty()) {
    fail(ErrorCode::invalid_argument, "--table does not apply to ", arguments.model, ", which is a ",
         family.name(), " model");
  }
  const auto chosen = arguments.table.empty() ? tables.begin()
                                              : std::ranges::find(tables, arguments.table, &NamedTable::name);
  if (chosen == tables.end()) {
    std::vector<std::string> names(tables.size());
    std::ranges::transform(tables, names.begin(), &NamedTable::name);
    fail(ErrorCode::invalid_argument, "there is no table '", arguments.table, "' among ", join(names, ", "),
         suggestion(arguments.table, names));
  }
  if (fs::path(arguments.out).extension() == ".npy") {
    fail(ErrorCode::invalid_argument, "--table writes CSV, but --out ends in .npy");
  }
  const fs::path out = checked_output(arguments.out, arguments.input_files());
  const InterruptGuard finish_first;
  write_file(out, [&](std::ostream& file) { write_csv(file, chosen->table.columns()); });
  tell(family.name(), concat("wrote the ", chosen->name, " to ", arguments.out));
  return finish_first.raised() ? Exit::interrupted : Exit::success;
}

Exit export_state_dict(const Arguments& arguments, const Family& family) {
  if (names_a_format(arguments.out) || is_stream(arguments.out)) {
    fail(ErrorCode::invalid_argument, "a ", family.name(),
         " model is exported as a PyTorch state dict, so --out must be a file such as weights.safetensors");
  }
  const fs::path out = checked_output(arguments.out, arguments.input_files());
  const InterruptGuard finish_first;
  family.write_state_dict(out);
  tell(family.name(), concat("wrote the state dict to ", arguments.out));
  return finish_first.raised() ? Exit::interrupted : Exit::success;
}

}  // namespace

Exit export_model(const Arguments& arguments) {
  const auto family = open_model(arguments);
  const fs::path out = arguments.out;
  const std::vector<NamedTable> tables = family->tables();
  if (!arguments.table.empty() || (!tables.empty() && out.extension() == ".csv")) {
    return export_table(arguments, *family, tables);
  }
  if (family->has(Ability::state_dict)) return export_state_dict(arguments, *family);
  const std::vector<Parameter> parameters = family->parameters();
  if (parameters.empty()) {
    fail(ErrorCode::invalid_argument, arguments.model, " is a ", family->name(),
         " model, and that family has nothing to export yet");
  }
  if (out.empty()) fail(ErrorCode::invalid_argument, "--out is empty");
  if (!names_a_format(out)) {
    if (fs::exists(out) && !fs::is_directory(out)) {
      fail(ErrorCode::invalid_argument, "--out must be a folder or end in .npy or .csv, but ", arguments.out,
           " is a file");
    }
    fs::create_directory(out);
  }

  // Every file is checked before any is written, and Ctrl-C waits, so that two models are not left mixed.
  std::vector<fs::path> files;
  std::vector<std::string> names;
  for (const Parameter& parameter : parameters) {
    names.push_back(file_for(out, parameter));
    files.push_back(checked_output(names.back(), arguments.input_files()));
  }
  const InterruptGuard finish_first;
  const auto write = out.extension() == ".csv" ? write_as_csv : write_as_npy;
  for (std::size_t i = 0; i < files.size(); ++i) {
    write_file(files[i], [&](std::ostream& file) { write(file, parameters[i]); });
  }
  tell(family->name(), "wrote " + join(names, ", "));
  return finish_first.raised() ? Exit::interrupted : Exit::success;
}

}  // namespace lockstep::cli
