#include <arrow/buffer.h>
#include <arrow/io/memory.h>
#include <arrow/json/from_string.h>
#include <arrow/table.h>
#include <parquet/arrow/writer.h>

#include "reading.hpp"

namespace lockstep::test {
namespace {

using Parquet = Reading;

/// A file of one column, "x", with a row group for each two rows.
std::string parquet_file(const std::shared_ptr<arrow::DataType>& type, const std::string& json) {
  const auto table = arrow::Table::Make(arrow::schema({arrow::field("x", type)}),
                                        {arrow::json::ArrayFromJSONString(type, json).ValueOrDie()});
  const auto sink = arrow::io::BufferOutputStream::Create().ValueOrDie();
  EXPECT_TRUE(parquet::arrow::WriteTable(*table, arrow::default_memory_pool(), sink, 2,
                                         parquet::default_writer_properties(),
                                         parquet::ArrowWriterProperties::Builder().store_schema()->build())
                  .ok());
  return sink->Finish().ValueOrDie()->ToString();
}

TEST_F(Parquet, EachTypeReadsAsItWouldFromCsv) {
  EXPECT_EQ(table(parquet_file(arrow::int16(), "[1, null, -3]")), "x#1||-3|");
  EXPECT_EQ(table(parquet_file(arrow::float32(), "[0.5, null]")), "x#0.5||");
  EXPECT_EQ(table(parquet_file(arrow::decimal128(9, 2), R"(["0.07", null])")), "x#0.07||");
  EXPECT_EQ(table(parquet_file(arrow::boolean(), "[true, null, false]")), "x$true||false|");
  EXPECT_EQ(table(parquet_file(arrow::date32(), "[19782, null]")), "x#19782||");
  EXPECT_EQ(table(parquet_file(arrow::int64(), "[9007199254740993, 1]")), "x$9007199254740993|1|");
  EXPECT_EQ(table(parquet_file(arrow::timestamp(arrow::TimeUnit::NANO), R"(["2024-02-29T13:14:15.123"])")),
            table("x\n2024-02-29T13:14:15.123\n"));
}

TEST_F(Parquet, DatesAsTextAreIso) {
  const io::ReadOptions options{.dates_as_text = true};
  EXPECT_EQ(table(parquet_file(arrow::date32(), "[19782, null]"), options), "x$2024-02-29||");
  EXPECT_EQ(table(parquet_file(arrow::timestamp(arrow::TimeUnit::MILLI), "[86400500]"), options),
            "x$1970-01-02 00:00:00.500|");
  EXPECT_EQ(table(parquet_file(arrow::duration(arrow::TimeUnit::SECOND), "[43200]"), options), "x#0.5|");
}

TEST_F(Parquet, StringsStayStringsUnlessAsked) {
  const std::string digits = parquet_file(arrow::utf8(), R"(["1", null, "2"])");
  EXPECT_EQ(table(digits), "x$1||2|");
  EXPECT_EQ(table(digits, {.as_number = {"x"}}), "x#1||2|");
  EXPECT_EQ(table(parquet_file(arrow::int32(), "[1, 2]"), {.as_text = {"x"}}), "x$1|2|");
  EXPECT_EQ(table(parquet_file(arrow::dictionary(arrow::int8(), arrow::utf8()), R"(["b", "a", "b"])")),
            "x$b|a|b|");
}

TEST_F(Parquet, RefusesANestedColumnAndADamagedFile) {
  EXPECT_THAT(refusal(parquet_file(arrow::list(arrow::int32()), "[[1]]")), mentions("column 'x'", "nested"));
  const std::string whole = parquet_file(arrow::int32(), "[1]");
  EXPECT_THAT(refusal(whole.substr(0, whole.size() - 9)), mentions("data: ", "arquet"));
}

}  // namespace
}  // namespace lockstep::test
