#include <numeric>

#include "core/context.hpp"
#include "text/finite.hpp"
#include "text/vector_store.hpp"

namespace lockstep::text {
namespace {

class VectorsInMemory final : public WordVectors::Store {
 public:
  VectorsInMemory(Matrix<float> vectors, const std::vector<std::string>& names)
      : vectors_(std::move(vectors)) {
    size = vectors_.rows();
    dimension = vectors_.columns();
    if (size < 1 || dimension < 1 || size > std::numeric_limits<std::int32_t>::max())
      fail(ErrorCode::invalid_argument, "there are ", size, " vectors of ", dimension, " numbers");
    if (!names.empty() && std::ssize(names) != size)
      fail(ErrorCode::invalid_argument, "there are ", size, " vectors but ", names.size(), " words");
    for (Index row = 0; row < size; ++row) {
      if (!all_finite(vectors_.row(row))) fail(ErrorCode::invalid_data, "vector ", row, " is not finite");
    }
    words = Vocabulary(names);
  }

  void read(std::span<const std::int32_t> rows, float* out) const override {
    for (const std::int32_t row : rows) out = std::ranges::copy(vectors_.row(row), out).out;
  }

 private:
  Matrix<float> vectors_;
};

}  // namespace

WordVectors::WordVectors(Matrix<float> vectors, const std::vector<std::string>& words)
    : store_(api_call("WordVectors",
                      [&] { return std::make_shared<const VectorsInMemory>(std::move(vectors), words); })) {}

Index WordVectors::size() const { return store_->size; }
Index WordVectors::dimension() const { return store_->dimension; }
const Vocabulary& WordVectors::words() const { return store_->words; }

Matrix<float> WordVectors::read(std::span<const std::int32_t> rows) const {
  Matrix<float> vectors = api_call("WordVectors::read", [&] {
    for (const std::int32_t row : rows) {
      if (row < 0 || row >= size())
        fail(ErrorCode::invalid_argument, "there is no row ", row, " among ", size());
    }
    return Matrix<float>(std::ssize(rows), dimension());
  });
  store_->read(rows, vectors.data());
  return vectors;
}

Matrix<float> WordVectors::read_all() const {
  std::vector<std::int32_t> rows(size());
  std::iota(rows.begin(), rows.end(), 0);
  return read(rows);
}

}  // namespace lockstep::text
