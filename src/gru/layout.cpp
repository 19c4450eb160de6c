#include "gru/layout.hpp"

#include <algorithm>

#include "gru/model_check.hpp"

namespace lockstep::gru {
namespace {

/// An axis of `groups` groups of `size`, each padded, and turned round by `turn` groups.
struct Axis {
  int groups = 1;
  int size = 1;
  int turn = 0;

  [[nodiscard]] int count() const { return groups * size; }
  [[nodiscard]] Index place(int i) const {
    return (i / size + turn) % groups * ops::padded_width(size) + i % size;
  }
};

/// Calls visit(matrix, rows, columns, first place, stride) for each of the weights' matrices.
template <class AnyWeights, class Visit>
void for_each_matrix(const Layout& layout, AnyWeights& weights, const Visit& visit) {
  const auto visit_dense = [&](const nn::Dense& dense, auto& matrix, auto& bias, Axis rows, Axis columns) {
    visit(matrix, rows, columns, dense.weights, dense.inputs);
    visit(bias, rows, Axis{}, dense.bias, 1);
  };
  const Axis states{layout.directions, layout.hidden};
  for (int i = 0; i < std::ssize(layout.cells); ++i) {
    auto& cell = weights.cells[i];
    visit_dense(layout.cells[i].input, cell.input, cell.input_bias, {3, layout.hidden, 1},
                i < layout.directions ? Axis{1, layout.inputs} : states);
    visit_dense(layout.cells[i].recurrent, cell.recurrent, cell.recurrent_bias, {3, layout.hidden},
                {1, layout.hidden});
  }
  visit_dense(layout.output, weights.output, weights.output_bias, {1, layout.outputs}, states);
}

/// Calls visit(offset in the matrix, place, count) for each stretch that is contiguous in both.
template <class Visit>
void for_each_stretch(const Axis& rows, const Axis& columns, Index first, Index stride, const Visit& visit) {
  for (int i = 0; i < rows.count(); ++i) {
    for (int j = 0; j < columns.count(); j += columns.size)
      visit(Index{i} * columns.count() + j, first + rows.place(i) * stride + columns.place(j), columns.size);
  }
}

}  // namespace

Layout::Layout(const Model& model)
    : inputs(input_size(model)),
      hidden(model.options.hidden),
      width(ops::padded_width(hidden)),
      layers(model.options.layers),
      directions(directions_of(model.options)),
      outputs(static_cast<int>(model.outputs())) {
  for (int i = 0; i < layers * directions; ++i) {
    cells.push_back(
        {nn::Dense::append(size, i < directions ? ops::padded_width(inputs) : pooled_width(), 3 * width),
         nn::Dense::append(size, width, 3 * width)});
  }
  output = nn::Dense::append(size, pooled_width(), ops::padded_width(outputs));
}

template <class T>
std::vector<T> Layout::pack(const Weights<float>& weights) const {
  std::vector<T> values(size);
  for_each_matrix(*this, weights,
                  [&](const Matrix<float>& matrix, Axis rows, Axis columns, Index first, Index stride) {
                    for_each_stretch(rows, columns, first, stride, [&](Index offset, Index place, int count) {
                      std::copy_n(matrix.data() + offset, count, values.data() + place);
                    });
                  });
  return values;
}

template <class T, class Stored>
void Layout::unpack(const std::vector<T>& values, Weights<Stored>& weights) const {
  weights.cells.resize(cells.size());
  for_each_matrix(*this, weights,
                  [&](Matrix<Stored>& matrix, Axis rows, Axis columns, Index first, Index stride) {
                    matrix = Matrix<Stored>(rows.count(), columns.count());
                    for_each_stretch(rows, columns, first, stride, [&](Index offset, Index place, int count) {
                      std::copy_n(values.data() + place, count, matrix.data() + offset);
                    });
                  });
}

template std::vector<float> Layout::pack(const Weights<float>&) const;
template std::vector<double> Layout::pack(const Weights<float>&) const;
template void Layout::unpack(const std::vector<float>&, Weights<float>&) const;
template void Layout::unpack(const std::vector<float>&, Weights<double>&) const;
template void Layout::unpack(const std::vector<double>&, Weights<float>&) const;
template void Layout::unpack(const std::vector<double>&, Weights<double>&) const;

}  // namespace lockstep::gru
