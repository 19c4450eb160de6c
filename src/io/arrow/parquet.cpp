#include <arrow/array/array_binary.h>
#include <arrow/array/array_primitive.h>
#include <arrow/compute/cast.h>
#include <arrow/io/memory.h>
#include <arrow/table.h>
#include <parquet/arrow/reader.h>
#include <parquet/properties.h>

#include <algorithm>
#include <limits>

#include "io/arrow/status.hpp"
#include "io/cells.hpp"
#include "io/columns.hpp"
#include "io/formats.hpp"

namespace lockstep::io {
namespace {

using Stored = std::shared_ptr<arrow::ChunkedArray>;

std::shared_ptr<arrow::Table> load_table(std::string_view bytes, const ReadOptions& options) {
  parquet::ArrowReaderProperties properties(/*use_threads=*/options.threads != 1);
  properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);  // Nanoseconds overflow in 2262.
  parquet::arrow::FileReaderBuilder builder;
  check(builder.Open(std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(bytes))));
  const auto reader = value_of(builder.properties(properties)->Build());

  std::shared_ptr<arrow::Schema> schema;
  check(reader->GetSchema(&schema));
  for (const auto& field : schema->fields()) {
    if (arrow::is_nested(field->type()->id())) {
      fail(ErrorCode::invalid_data, "column '", field->name(), "' is a nested ", field->type()->name(),
           "; flatten it or leave it out of the file");
    }
  }
  return value_of(value_of(reader->GetRecordBatchReader())->ToTable());
}

Stored cast(const Stored& stored, const std::shared_ptr<arrow::DataType>& type, const std::string& name) {
  auto options = arrow::compute::CastOptions::Safe(type);
  options.allow_float_truncate = true;
  const auto result = arrow::compute::Cast(stored, options);
  if (!result.ok()) {
    fail(ErrorCode::invalid_data, "column '", name, "' holds ", stored->type()->ToString(),
         " that is neither numbers nor text: ", result.status().message());
  }
  return result->chunked_array();
}

/// `convert` of each value, and `missing` for each null.
template <class ArrayType, class Value, class Convert>
std::vector<Value> gather(const Stored& stored, Value missing, Convert convert) {
  std::vector<Value> values;
  values.reserve(stored->length());
  for (const auto& chunk : stored->chunks()) {
    const auto& array = static_cast<const ArrayType&>(*chunk);
    for (Index i = 0; i < array.length(); ++i)
      values.push_back(array.IsNull(i) ? missing : convert(array.GetView(i)));
  }
  return values;
}

std::optional<Index> ticks_per_day(const arrow::DataType& type) {
  const auto in_unit = [](arrow::TimeUnit::type unit) {
    return std::array<Index, 4>{1, 1'000, 1'000'000, 1'000'000'000}.at(unit) * 86'400;
  };
  switch (type.id()) {
    case arrow::Type::DATE32:
      return 1;
    case arrow::Type::DATE64:
      return in_unit(arrow::TimeUnit::MILLI);
    case arrow::Type::TIMESTAMP:
      return in_unit(static_cast<const arrow::TimestampType&>(type).unit());
    case arrow::Type::DURATION:
      return in_unit(static_cast<const arrow::DurationType&>(type).unit());
    default:
      return std::nullopt;
  }
}

/// The column as numbers, where its type gives them exactly.
std::optional<std::vector<double>> stored_numbers(const Stored& stored, const std::string& name) {
  constexpr double missing = std::numeric_limits<double>::quiet_NaN();
  const arrow::DataType& type = *stored->type();
  if (const auto day = ticks_per_day(type)) {
    const Stored ticks = type.id() == arrow::Type::DATE32 ? cast(stored, arrow::int32(), name) : stored;
    return gather<arrow::Int64Array>(cast(ticks, arrow::int64(), name), missing,
                                     [&](Index tick) { return days_since_1970(tick, *day); });
  }
  if (!arrow::is_numeric(type.id()) && type.id() != arrow::Type::NA) return std::nullopt;
  auto numbers = gather<arrow::DoubleArray>(cast(stored, arrow::float64(), name), missing, std::identity{});
  if (arrow::is_integer(type.id()) &&
      std::ranges::any_of(numbers, [](double x) { return std::abs(x) >= 0x1p53; })) {
    return std::nullopt;
  }
  return numbers;
}

TypedColumn convert(const Stored& stored, const std::string& name, Index position, Role role,
                    const ReadOptions& options) {
  const arrow::Type::type type = stored->type()->id();
  const bool holds_dates = ticks_per_day(*stored->type()) && type != arrow::Type::DURATION;
  if (role.kind == Role::inferred && options.dates_as_text && holds_dates) role.kind = Role::text;
  if (!role.is_text()) {
    if (auto numbers = stored_numbers(stored, name)) {
      for (const std::string& spelling : options.missing) {
        if (const auto code = parse_number<double>(spelling)) std::ranges::replace(*numbers, *code, NAN);
      }
      return {Column::numeric(name, std::move(*numbers))};
    }
  }
  // Decimals and long integers go through their digits, as they would in CSV. Strings stay strings.
  if (role.kind == Role::inferred && arrow::is_decimal(type)) role.kind = Role::number;
  if (role.kind == Role::inferred && !arrow::is_integer(type)) role.kind = Role::text;
  const Stored strings = cast(stored, arrow::large_utf8(), name);
  TextColumn text{name, position, gather<arrow::LargeStringArray>(strings, std::string_view{}, trim)};
  clear_missing(text, role, options.missing);
  return type_column(text, role, {.decimal = '.', .date_order = options.date_order, .locate = [](Index row) {
                                    return concat("row ", row + 1);
                                  }});
}

}  // namespace

Table parse_parquet(std::string_view bytes, const ReadOptions& options) {
  const auto table = load_table(bytes, options);
  if (table->num_rows() == 0) fail(ErrorCode::invalid_data, "there are no rows");
  const std::vector<std::string> names = table->ColumnNames();
  const std::vector<Role> roles = assign_roles(names, options);
  return build_table(std::ssize(names), options, [&](Index j) {
    return convert(table->column(static_cast<int>(j)), names[j], j, roles[j], options);
  });
}

}  // namespace lockstep::io
