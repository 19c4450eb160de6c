#include <algorithm>
#include <nlohmann/json.hpp>

#include "reading.hpp"

namespace lockstep::test {
namespace {

using RealFiles = WithRealData<Reading>;

TEST_F(RealFiles, TablesReadAsTheyAre) {
  struct Case {
    std::string file;
    std::string first_name;
    Index rows;
    Index numeric;
    Index categorical;
  };
  for (const Case& expected : std::vector<Case>{
           {"hmeq/hmeq.csv", "BAD", 5960, 11, 2},
           {"adult/adult.csv", "age", 32561, 6, 9},
           {"airline/flight_delays_train.csv", "Month", 100000, 2, 7},
           {"mortgage-small/train/mortgage-small.csv", "", 8001, 28, 0},
           {"mortgage-small/eval/mortgage-small.csv", "orig_channel", 1999, 28, 0},
           {"higgs/binary.train", "", 7000, 29, 0},
           {"california/housing.csv", "longitude", 20640, 9, 1},
           {"classic/iris.csv", "sepal_length", 150, 4, 1},
           {"classic/letter-recognition.data", "", 20000, 16, 1},
           {"classic/faithful.csv", "rownames", 272, 3, 0},
           {"glm/longley.csv", "Obs", 16, 8, 0},
           {"glm/randhie.csv", "mdvis", 20190, 10, 0},
           {"text/SMSSpamCollection", "", 5574, 0, 2},
           {"text/reviews_train_5000.csv", "id", 5000, 3, 2},
           {"text/reviews_test_100.csv", "id", 1000, 3, 2},
       }) {
    SCOPED_TRACE(expected.file);
    const Table read = io::read_table(data / expected.file);
    EXPECT_EQ(read.names().front(), expected.first_name);
    EXPECT_EQ(read.rows(), expected.rows);
    EXPECT_EQ(std::ranges::count_if(read.columns(), &Column::is_numeric), expected.numeric);
    EXPECT_EQ(std::ssize(read.columns()), expected.numeric + expected.categorical);
  }
  EXPECT_EQ(io::read_table(data / "adult/adult.csv")["income"].text_at(0), "<=50K");
}

TEST_F(RealFiles, SparseFilesAndArraysReadAsTheyAre) {
  const auto heart = std::get<io::SparseData>(io::read(data / "classic/heart_scale"));
  EXPECT_EQ(heart.x.rows(), 270);
  EXPECT_EQ(heart.x.columns, 14);
  EXPECT_EQ(std::ranges::count(heart.labels, 1), 120);
  EXPECT_EQ(io::read_libsvm(data / "agaricus/agaricus.txt.train").x.values.size(), 6513U * 22);
  EXPECT_EQ(io::read_libsvm(data / "rank/rank.train").x.rows(), 3005);

  const io::Array tensor = io::read_npy(data / "tensors/IL2_Response_Tensor.npy");
  EXPECT_EQ(tensor.shape.size(), 4U);
  EXPECT_EQ(std::ranges::count_if(std::get<std::vector<double>>(tensor.values),
                                  [](double x) { return std::isnan(x); }),
            192);
}

TEST_F(RealFiles, CsvSpectrumGivesItsJson) {
  int files = 0;
  for (const auto& entry : std::filesystem::directory_iterator(data / "formats/csv-spectrum/csvs")) {
    const Table read = io::read_table(entry);
    nlohmann::json rows;
    for (const Column& column : read.columns()) {
      for (Index row = 0; row < read.rows(); ++row) rows[row][column.name()] = column.text_at(row);
    }
    const auto expected =
        data / "formats/csv-spectrum/json" / entry.path().filename().replace_extension("json");
    EXPECT_EQ(rows, nlohmann::json::parse(content_of(expected))) << entry;
    ++files;
  }
  EXPECT_EQ(files, 11);
}

TEST_F(RealFiles, ParquetOfEveryWriterReadsUnlessNested) {
  const std::map<std::string, std::string> nested{
      {"list_columns", "'int64_list'"}, {"datapage_v2.snappy", "'e'"}, {"nulls.snappy", "'b_struct'"}};
  for (const auto& entry : std::filesystem::directory_iterator(data / "formats/parquet")) {
    if (entry.path().extension() != ".parquet") continue;
    const auto column = nested.find(entry.path().stem());
    EXPECT_THAT(refusal(content_of(entry)), mentions(column == nested.end() ? "no error" : column->second))
        << entry;
  }
}

TEST_F(RealFiles, ParquetEqualsItsCsvTwin) {
  for (const std::string name : {"delta_encoding_optional_column", "delta_encoding_required_column"}) {
    const Table parquet = io::read_table(data / "formats/parquet" / (name + ".parquet"));
    const Table csv = io::read_table(data / "formats/parquet" / (name + "_expect.csv"));
    ASSERT_EQ(parquet.columns().size(), csv.columns().size());
    ASSERT_EQ(parquet.rows(), csv.rows());
    for (std::size_t j = 0; j < csv.columns().size(); ++j) {
      for (Index row = 0; row < csv.rows(); ++row) {
        ASSERT_EQ(parquet.columns()[j].text_at(row), csv.columns()[j].text_at(row));
      }
    }
  }
}

}  // namespace
}  // namespace lockstep::test
