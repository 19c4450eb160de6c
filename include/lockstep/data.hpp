// The arguments through which every family takes its data. They convert implicitly and copy nothing.
#pragma once

#include <variant>

#include "lockstep/matrix.hpp"
#include "lockstep/table.hpp"

namespace lockstep {

/// Rows of inputs: a dense matrix, a CSR matrix or a Table.
class Features {
 public:
  using View =
      std::variant<MatrixView<float>, MatrixView<double>, CsrView<float>, CsrView<double>, const Table*>;

  template <std::convertible_to<View> X>
  Features(const X& x) : view_(x) {}
  Features(const Table& table) : view_(&table) {}

  [[nodiscard]] const View& view() const { return view_; }

 private:
  View view_;
};

/// One value for each row, such as labels or weights: a vector of numbers, a Column, or nothing.
class Values {
 public:
  using View = std::variant<std::monostate, VectorView<float>, VectorView<double>, VectorView<std::int32_t>,
                            const Column*>;

  Values() = default;
  template <std::convertible_to<View> Y>
  Values(const Y& y) : view_(y) {}
  Values(const Column& column) : view_(&column) {}

  [[nodiscard]] const View& view() const { return view_; }
  [[nodiscard]] bool given() const { return view_.index() != 0; }

 private:
  View view_;
};

/// Labelled rows to score a model on.
struct Dataset {
  Features x;
  Values y;
  Values weights{};
};

}  // namespace lockstep
