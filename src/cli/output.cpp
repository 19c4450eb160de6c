#include "cli/output.hpp"

#include <unistd.h>

#include <cerrno>
#include <fstream>

#include "core/text.hpp"

namespace lockstep::cli {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void fail_to_write(const fs::path& path, int cause) {
  fail(ErrorCode::file, "cannot write ", path.string(), ": ", std::generic_category().message(cause));
}

std::string csv_cell(std::string_view text) {
  if (text.empty()) return "";
  const auto number = parse_number<double>(text);
  const bool is_number = number && std::isfinite(*number);
  const bool is_formula =
      !is_number && std::string_view("=+-@\t\r").find(text.front()) != std::string_view::npos;
  const bool is_padded = text.front() == ' ' || text.back() == ' ' ||
                         (is_number && text.size() > 1 && text[0] == '0' && text[1] != '.');
  if (!is_formula && !is_padded && text.find_first_of(",;\t\"\r\n") == std::string_view::npos) {
    return std::string(text);
  }
  std::string cell = is_formula ? "\"'" : "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

/// `line` is scratch, which the caller keeps from row to row.
template <class CellOf>
void write_row(std::ostream& out, std::string& line, std::span<const Column> columns, const CellOf& cell_of) {
  line.clear();
  for (const Column& column : columns) line.append(cell_of(column)).push_back(',');
  line.back() = '\n';
  if (line.size() == 1) line.insert(0, R"("")");  // Readers pass over a blank line.
  out << line;
}

}  // namespace

bool is_stream(const fs::path& path) { return fs::is_other(path); }

fs::path checked_output(const fs::path& path, std::span<const std::string> inputs) {
  if (is_stream(path)) return path;
  for (const std::string& input : inputs) {
    std::error_code absent;
    if (fs::equivalent(path, input, absent)) {
      fail(ErrorCode::invalid_argument, "--out would overwrite the input ", input);
    }
  }
  if (path.empty()) fail(ErrorCode::invalid_argument, "--out is empty");
  fs::path file = fs::weakly_canonical(fs::absolute(path));
  if (fs::is_directory(file) || !file.has_filename()) fail_to_write(path, EISDIR);
  if (access((file.parent_path() / ".").c_str(), W_OK | X_OK) != 0) fail_to_write(path, errno);
  if (fs::exists(file) && access(file.c_str(), W_OK) != 0) fail_to_write(path, errno);
  return file;
}

void write_file(const fs::path& path, const std::function<void(std::ostream&)>& write) {
  const auto write_to = [&](const fs::path& file) {
    std::ofstream out(file, std::ios::binary);
    if (out) write(out);
    if (out) out.close();
    if (!out) fail_to_write(path, errno);
  };
  if (is_stream(path)) return write_to(path);

  const fs::path draft = path.parent_path() / concat(".lockstep-", getpid(), ".tmp");
  try {
    write_to(draft);
    if (fs::exists(path)) fs::permissions(draft, fs::status(path).permissions());
    fs::rename(draft, path);
  } catch (...) {
    std::error_code absent;
    fs::remove(draft, absent);
    throw;
  }
}

void write_csv(std::ostream& out, std::span<const Column> columns) {
  std::string line;
  write_row(out, line, columns, [](const Column& column) { return csv_cell(column.name()); });
  append_csv(out, columns);
}

void append_csv(std::ostream& out, std::span<const Column> columns) {
  std::string line;
  for (Index row = 0; row < columns.front().size() && out; ++row) {
    write_row(out, line, columns, [&](const Column& column) {
      return column.is_numeric() ? column.text_at(row) : csv_cell(column.text_at(row));
    });
  }
}

}  // namespace lockstep::cli
