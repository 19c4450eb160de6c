#include "reading.hpp"

namespace lockstep::test {
namespace {

using testing::ElementsAre;

class Tensors : public Reading {
 protected:
  std::vector<std::int32_t> coordinates(std::string_view content) {
    return io::read_coordinates(write("data", content), std::vector<Index>{2, 3, 4});
  }

  /// Matches a call that fails with the file's name and every one of `parts`.
  template <class... Parts>
  static auto fails_with(const Parts&... parts) {
    return testing::ThrowsMessage<Error>(mentions("data: ", parts...));
  }
  auto reading(const std::string& content) {
    return [this, content] { io::read_tensor(write("data", content)); };
  }
  auto locating(const std::string& content) {
    return [this, content] { coordinates(content); };
  }
};

TEST_F(Tensors, ReadsFrosttText) {
  const SparseTensor<double> x = io::read_tns(
      write("data", "\xEF\xBB\xBF# counts\r\n1 2 7 1.5\r\n\r\n  3\t1  1 -2e1 # last\r\n1 2 7 4"));
  EXPECT_THAT(x.shape, ElementsAre(3, 2, 7));
  EXPECT_THAT(x.coordinates, ElementsAre(0, 1, 6, 2, 0, 0, 0, 1, 6));
  EXPECT_THAT(x.values, ElementsAre(1.5, -20, 4));
}

TEST_F(Tensors, ReadsFrosttTextThroughGzip) {
  using namespace std::string_view_literals;
  constexpr auto gzip =
      "\x1F\x8B\x08\x00\x00\x00\x00\x00\x02\x03\x33\x52\x30\x54\x30\xE5\x02\x00\x8D\xDA\x8F\x0B\x06\x00\x00\x00"sv;
  const auto x = std::get<SparseTensor<double>>(io::read_tensor(write("data", gzip)));
  EXPECT_THAT(x.shape, ElementsAre(2, 1));
  EXPECT_THAT(x.values, ElementsAre(5));
}

TEST_F(Tensors, NamesTheLineOfAFault) {
  EXPECT_THAT(reading("# none\n\n"), fails_with("no entries"));
  EXPECT_THAT(reading("1,2,3\n"), fails_with("line 1", "between spaces"));
  EXPECT_THAT(reading("1 1 1\r\n\r\n# gap\r\n2 0 1\r\n"), fails_with("line 4", "index 0 in mode 1"));
  EXPECT_THAT(reading("1 1 1\n4294967297 1 1\n"), fails_with("line 2", "index 4294967297"));
  EXPECT_THAT(reading("1 1 1\n1.5 1 1\n"), fails_with("line 2", "'1.5'"));
  EXPECT_THAT(reading("1 1 1\n1 1\n"), fails_with("line 2", "width of 2", "3 words"));
  EXPECT_THAT(reading("1 1 1\n1 1 1 1\n"), fails_with("line 2", "width of 4"));
  EXPECT_THAT(reading("1 1 x\n"), fails_with("line 1", "'x'"));
  EXPECT_THAT(reading("1 1 inf\n"), fails_with("line 1", "'inf'", "finite"));
}

TEST_F(Tensors, AnArrayIsViewedWhereItLies) {
  for (const bool fortran : {false, true}) {
    const std::string content = npy_array<float>("f4", "1, 2, 3", {1, 2, 3, 4, 5, 6}, fortran);
    const auto array = std::get<io::Array>(io::read_tensor(write("data", content)));
    const auto x = std::get<TensorView<float>>(array.tensor());
    EXPECT_EQ(x.data, std::get<std::vector<float>>(array.values).data());
    EXPECT_THAT(x.shape, ElementsAre(1, 2, 3));
    EXPECT_EQ(x.layout, fortran ? Layout::column_major : Layout::row_major);
  }
}

TEST_F(Tensors, CoordinatesCountFromOneInTextAndFromZeroInAnArray) {
  for (const std::string& content : {std::string("2 3 4\n1 2 1\n"), std::string("2 3 4 9.5\n1 2 1 nan\n"),
                                     npy_array<Index>("i8", "2, 3", {1, 2, 3, 0, 1, 0}),
                                     npy_array<Index>("i8", "2, 3", {1, 0, 2, 1, 3, 0}, true)}) {
    EXPECT_THAT(coordinates(content), ElementsAre(1, 2, 3, 0, 1, 0));
  }
}

TEST_F(Tensors, CoordinatesMustLieInTheShape) {
  EXPECT_THAT(locating("1 1 1\n1 4 1\n"), fails_with("line 2", "index 4 in mode 1", "1 to 3"));
  EXPECT_THAT(locating("1 1\n"), fails_with("line 1", "3 indices"));
  EXPECT_THAT(locating(npy_array<Index>("i8", "1, 2", {0, 0})), fails_with("3 indices"));
  EXPECT_THAT(locating(npy_array<Index>("i8", "1, 3", {0, 3, 0})), fails_with("index 3 in mode 1", "0 to 2"));
  EXPECT_THAT(locating(npy_array<Index>("i8", "1, 3", {-1, 0, 0})), fails_with("index -1"));
  EXPECT_THAT(locating(npy_array<double>("f8", "1, 3", {0, 0, 0.5})), fails_with("index 0.5"));
}

}  // namespace
}  // namespace lockstep::test
