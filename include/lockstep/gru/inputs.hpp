// The sequences that a GRU reads. They convert implicitly and copy nothing.
#pragma once

#include "lockstep/data.hpp"

namespace lockstep::gru {

/// Row i is the ids offsets[i] to offsets[i + 1]. An id is a row of the vectors.
struct TokenIds {
  std::span<const Index> offsets;
  std::span<const std::int32_t> ids;
};

/// Row i is the rows offsets[i] to offsets[i + 1] of `steps`, which is dense and may be in GPU memory.
struct Series {
  std::span<const Index> offsets;
  Features steps;
};

/// Texts in UTF-8, a Table that has columns of them, token ids, or sequences of numbers.
class Inputs {
 public:
  using View = std::variant<std::span<const std::string>, const Column*, const Table*, TokenIds, Series>;

  template <ContiguousOf<std::string> Texts>
  Inputs(const Texts& texts) : view_(std::span<const std::string>(texts)) {}
  Inputs(const Column& texts) : view_(&texts) {}
  Inputs(const Table& table) : view_(&table) {}
  Inputs(const TokenIds& ids) : view_(ids) {}
  Inputs(const Series& series) : view_(series) {}

  [[nodiscard]] const View& view() const { return view_; }

 private:
  View view_;
};

/// Labelled sequences to score a model on.
struct Dataset {
  Inputs x;
  Values y;
  Values weights{};
};

}  // namespace lockstep::gru
