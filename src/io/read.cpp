// The public readers: they tell the format from the content, and put the file's name in each message.
#include <algorithm>

#include "core/overloaded.hpp"
#include "core/text.hpp"
#include "io/bytes.hpp"
#include "io/formats.hpp"

namespace lockstep::io {
namespace {

/// A model keeps no levels for a column of free text.
bool reads_texts(const Schema& schema) {
  const auto is_text = [](const Field& input) { return input.categorical && input.levels.empty(); };
  return !schema.inputs.empty() && std::ranges::all_of(schema.inputs, is_text);
}

template <class Parse>
auto parse_file(const std::filesystem::path& path, ReadOptions options, Parse parse) {
  options.texts = options.texts || (options.schema && reads_texts(*options.schema));
  if (options.on_note) {
    options.on_note = [&path, tell = options.on_note](const std::string& note) {
      tell(concat(path.string(), ": ", note));
    };
  }
  try {
    return parse(load_bytes(path), options);
  } catch (const Error& error) {
    fail(error.code(), path.string(), ": ", error.what());
  }
}

Data parse_any(const Bytes& bytes, const ReadOptions& options) {
  if (bytes.view.starts_with(npy_magic)) return parse_npy(bytes.view);
  if (bytes.view.starts_with("PAR1\x15") ||
      (bytes.view.starts_with("PAR1") && bytes.view.ends_with("PAR1"))) {
    return parse_parquet(bytes.view, options);
  }
  if (bytes.view.starts_with("PK\x03\x04") || bytes.view.starts_with("\xD0\xCF\x11\xE0")) {
    fail(ErrorCode::invalid_data, "this is a workbook or a zip archive; save its table as CSV");
  }
  const Bytes text = decode_text(bytes, options);
  if (!options.separator && !options.texts && looks_like_libsvm(text.view))
    return parse_libsvm(text.view, options);
  return parse_delimited(text.view, options);
}

}  // namespace

Data read(const std::filesystem::path& path, const ReadOptions& options) {
  return parse_file(path, options, parse_any);
}

Table read_table(const std::filesystem::path& path, const ReadOptions& options) {
  Data data = read(path, options);
  if (auto* table = std::get_if<Table>(&data)) return std::move(*table);
  fail(ErrorCode::invalid_data, path.string(), ": this is a ",
       std::holds_alternative<Array>(data) ? ".npy" : "LIBSVM", " file, not a table");
}

SparseData read_libsvm(const std::filesystem::path& path, const ReadOptions& options) {
  return parse_file(path, options, [](const Bytes& bytes, const ReadOptions& noted) {
    return parse_libsvm(decode_text(bytes, noted).view, noted);
  });
}

Array read_npy(const std::filesystem::path& path) {
  return parse_file(path, {}, [](const Bytes& bytes, const ReadOptions&) { return parse_npy(bytes.view); });
}

SparseTensor<double> read_tns(const std::filesystem::path& path) {
  return parse_file(path, {}, [](const Bytes& bytes, const ReadOptions& options) {
    return parse_tns(decode_text(bytes, options).view);
  });
}

TensorData read_tensor(const std::filesystem::path& path) {
  return parse_file(path, {}, [](const Bytes& bytes, const ReadOptions& options) -> TensorData {
    if (bytes.view.starts_with(npy_magic)) return parse_npy(bytes.view);
    return parse_tns(decode_text(bytes, options).view);
  });
}

std::vector<std::int32_t> read_coordinates(const std::filesystem::path& path, std::span<const Index> shape) {
  return parse_file(path, {}, [&](const Bytes& bytes, const ReadOptions& options) {
    if (bytes.view.starts_with(npy_magic)) return coordinates_in(parse_npy(bytes.view), shape);
    return parse_tns_coordinates(decode_text(bytes, options).view, shape);
  });
}

text::WordVectors read_vectors(const std::filesystem::path& path) {
  const Bytes bytes = parse_file(path, {}, [](Bytes loaded, const ReadOptions&) { return loaded; });
  return bytes.is_mapped ? text::WordVectors(path)
                         : text::WordVectors(bytes.view, bytes.owner, path.string());
}

Schema schema_of(const Features& x) {
  Schema schema;
  std::visit(
      Overloaded{
          [&](const Table* table) {
            for (const Column& column : table->columns()) {
              schema.inputs.push_back({column.name(), schema.width++, !column.is_numeric(), column.levels()});
            }
          },
          [&](const auto& matrix) {
            while (schema.width < matrix.columns) schema.inputs.push_back({"", schema.width++, false, {}});
          },
      },
      x.view());
  return schema;
}

}  // namespace lockstep::io
