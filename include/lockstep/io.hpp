// Reading data files. A file's format follows from its content, and it may be compressed.
// Link lockstep::io. docs/files.md gives the rules.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "lockstep/data.hpp"
#include "lockstep/schema.hpp"
#include "lockstep/tensor.hpp"
#include "lockstep/text.hpp"

namespace lockstep::io {

enum class DateOrder { day_first, month_first };

/// As ReadOptions::separator, makes each line one cell.
inline constexpr char no_separator = '\0';

/// What is left unset follows from the content. Where the content allows two readings, the reader
/// throws, and names the option that settles it.
struct ReadOptions {
  std::optional<bool> header{};       ///< Whether the first row names the columns.
  std::optional<char> separator{};    ///< A space stands for any run of spaces.
  std::optional<char> decimal{};      ///< '.' or ','.
  std::optional<bool> quoting{};      ///< Whether a double quote at the start of a cell encloses it.
  std::optional<Index> skip_lines{};  ///< Lines above the table.
  std::optional<DateOrder> date_order{};
  std::string encoding{};              ///< A name that iconv knows, such as "windows-1252".
  std::vector<std::string> missing{};  ///< Further spellings of a missing value, in any column.

  std::vector<ColumnId> as_text{};    ///< Columns to read as categories, whatever they hold.
  std::vector<ColumnId> as_number{};  ///< Columns that must hold numbers or dates.
  std::vector<ColumnId> used{};       ///< If any are given, all other columns are read as text.
  /// A model's schema, or schema_of(training data). Each column is read as the kind that it had
  /// there, others as text, and a LIBSVM file takes its width.
  std::optional<Schema> schema{};
  /// The file holds free text. Only the columns in `used` and `as_number`, and a schema's target and numbers,
  /// get a kind; the others stay as written, whatever `missing` says. In a file of one column, a blank line
  /// is an empty text. The schema of a model that reads text implies this.
  bool texts = false;
  /// A column of dates keeps their spelling, unless it must hold numbers. Parquet's become ISO text.
  bool dates_as_text = false;

  int threads = 0;  ///< 0 is one for each core.
  /// Told of each choice that the user may want to reverse, such as reading "007" as text.
  std::function<void(const std::string&)> on_note{};
};

/// A LIBSVM file. Index i is column i, so that files agree whichever indices each holds.
struct SparseData {
  CsrMatrix<double> x;
  std::vector<double> labels;
  std::vector<Index> queries;  ///< Each row's qid, or empty where the file has none.
};

/// A .npy file, in the order in which it was stored.
struct LOCKSTEP_API Array {
  std::vector<Index> shape;
  bool fortran_order = false;  ///< Whether the first index varies fastest.
  /// Floats where they hold the stored type exactly.
  std::variant<std::vector<float>, std::vector<double>> values;

  /// A view of a matrix, or of a vector as one column. Throws for any other shape.
  [[nodiscard]] Features matrix() const;
  /// A view of any shape, in either order.
  [[nodiscard]] AnyTensor tensor() const;
};

using Data = std::variant<Table, SparseData, Array>;
using TensorData = std::variant<Array, SparseTensor<double>>;

/// Reads a file of any format below but FROSTT, which looks like a table.
LOCKSTEP_API Data read(const std::filesystem::path& path, const ReadOptions& options = {});

/// Reads CSV, TSV or Parquet. Booleans become the categories "false" and "true", and dates the days
/// since 1970-01-01 UTC. Without a header, every name is empty.
LOCKSTEP_API Table read_table(const std::filesystem::path& path, const ReadOptions& options = {});

LOCKSTEP_API SparseData read_libsvm(const std::filesystem::path& path, const ReadOptions& options = {});

LOCKSTEP_API Array read_npy(const std::filesystem::path& path);

/// Reads FROSTT text (.tns). Each mode's size is its largest index.
LOCKSTEP_API SparseTensor<double> read_tns(const std::filesystem::path& path);

/// Reads .npy or FROSTT text.
LOCKSTEP_API TensorData read_tensor(const std::filesystem::path& path);

/// Places in a tensor of this shape, as [entry][mode] from 0. The file is FROSTT text, with or without its
/// values, or a .npy matrix with a row of indices from 0 for each entry.
LOCKSTEP_API std::vector<std::int32_t> read_coordinates(const std::filesystem::path& path,
                                                        std::span<const Index> shape);

/// Opens word vectors as text::WordVectors does. A compressed file is unpacked into memory.
LOCKSTEP_API text::WordVectors read_vectors(const std::filesystem::path& path);

/// Every column of `x` as an input: the schema with which to read a validation file before a model exists.
LOCKSTEP_API Schema schema_of(const Features& x);

}  // namespace lockstep::io
