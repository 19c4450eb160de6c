#include <cmath>

#include "reading.hpp"

namespace lockstep::test {
namespace {

using testing::ElementsAre;

std::string header(const std::string& type, const std::string& shape, const std::string& fortran = "False") {
  return "{'descr': '" + type + "', 'fortran_order': " + fortran + ", 'shape': (" + shape + "), }\n";
}

class Npy : public Reading {
 protected:
  template <class Value, class Stored>
  std::vector<Value> values(const std::string& type, const std::vector<Stored>& stored) {
    const std::string content = npy_file(header(type, std::to_string(stored.size()) + ","), stored);
    return std::get<std::vector<Value>>(io::read_npy(write("data", content)).values);
  }
};

TEST_F(Npy, BothOrdersGiveTheSameMatrix) {
  for (const std::string& content : {npy_file<float>(header("<f4", "2, 3"), {1, 2, 3, 4, 5, 6}),
                                     npy_file<float>(header("<f4", "2, 3", "True"), {1, 4, 2, 5, 3, 6})}) {
    const io::Array array = io::read_npy(write("data", content));
    const auto x = std::get<MatrixView<float>>(array.matrix().view());
    EXPECT_THAT(array.shape, ElementsAre(2, 3));
    EXPECT_THAT((std::vector{x(0, 1), x(0, 2), x(1, 0)}), ElementsAre(2, 3, 4));
  }
}

TEST_F(Npy, ConvertsOtherTypesExactly) {
  EXPECT_THAT((values<double, std::int32_t>("<i4", {-1, 16'777'217})), ElementsAre(-1, 16'777'217));
  EXPECT_THAT((values<double, std::int64_t>("<i8", {-5})), ElementsAre(-5));
  EXPECT_THAT((values<float, std::uint8_t>("|u1", {255})), ElementsAre(255));
  EXPECT_THAT((values<float, std::int8_t>("|i1", {-128})), ElementsAre(-128));
  EXPECT_THAT((values<float, std::uint16_t>(">i2", {0x0100})), ElementsAre(1));
  EXPECT_THAT((values<float, std::uint16_t>("<f2", {0x3C00, 0xC100, 0x0001, 0x7C00})),
              ElementsAre(1, -2.5, 0x1p-24, INFINITY));
}

TEST_F(Npy, ChecksTheHeaderAgainstTheFile) {
  const std::vector<double> two{1, 2};
  EXPECT_THAT(refusal(npy_file(header("<f8", "1000000000000,"), two)),
              mentions("needs 8000000000000 bytes", "16"));
  EXPECT_THAT(refusal(npy_file(header("<f8", "4294967296, 4294967296"), two)), mentions("beyond any size"));
  EXPECT_THAT(refusal(npy_file(header("<f8", "-2, -1"), two)), mentions("'-2'"));
  EXPECT_THAT(refusal(npy_file(header("<c16", "1,"), two)), mentions("<c16"));
  const std::string whole = npy_file(header("<f8", "2,"), two);
  for (std::size_t size = 6; size < whole.size(); ++size) {
    EXPECT_THAT(refusal(whole.substr(0, size)), mentions("damaged")) << size;
  }
}

TEST_F(Npy, ATensorIsNotAMatrix) {
  const io::Array tensor = io::read_npy(write("data", npy_file<float>(header("<f4", "1, 1, 1"), {1})));
  EXPECT_THROW(static_cast<void>(tensor.matrix()), Error);
}

}  // namespace
}  // namespace lockstep::test
