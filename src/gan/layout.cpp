#include "gan/layout.hpp"

#include <algorithm>

namespace lockstep::gan {
namespace {

template <class T>
void put(const nn::Dense& dense, const Matrix<float>& matrix, bool has_bias, std::vector<T>& values) {
  const Index inputs = matrix.columns() - (has_bias ? 1 : 0);
  for (Index i = 0; i < matrix.rows(); ++i) {
    std::copy_n(&matrix(i), inputs, &values[dense.weights + i * dense.inputs]);
    if (has_bias) values[dense.bias + i] = matrix(i, inputs);
  }
}

template <class T>
void take(const nn::Dense& dense, const std::vector<T>& values, bool has_bias, Matrix<float>& matrix) {
  const Index inputs = matrix.columns() - (has_bias ? 1 : 0);
  for (Index i = 0; i < matrix.rows(); ++i) {
    std::copy_n(&values[dense.weights + i * dense.inputs], inputs, &matrix(i));
    if (has_bias) matrix(i, inputs) = static_cast<float>(values[dense.bias + i]);
  }
}

}  // namespace

Layout::Layout(const Model& model) : noise(model.options.noise), width(model.options.width) {
  for (const ColumnCode& column : model.columns)
    starts.push_back(starts.back() + static_cast<std::int32_t>(column.shares.size()));
  std::ranges::transform(generator_shapes(), generator.begin(), [&](const Shape& shape) {
    return nn::Dense::append(size, ops::padded_width(shape.columns - 1), ops::padded_width(shape.rows));
  });
  std::ranges::transform(critic_shapes(), critic.begin(), [&](const Shape& shape) {
    return nn::Dense::append(size, ops::padded_width(shape.columns), ops::padded_width(shape.rows));
  });
}

std::array<Layout::Shape, 4> Layout::generator_shapes() const {
  return {
      {{width, noise + ops::hint_size + 1}, {width, width + 1}, {width, width + 1}, {tokens(), width + 1}}};
}

std::array<Layout::Shape, 3> Layout::critic_shapes() const {
  return {{{width, tokens() + columns() + 2}, {width, width}, {1, width}}};
}

template <class T>
ops::TokenSpans<T> Layout::upload_spans(Arena& arena) const {
  std::vector<std::int32_t> lists = starts;
  for (int c = 0; c < columns(); ++c) lists.insert(lists.end(), starts[c + 1] - starts[c], c);
  const std::int32_t* uploaded = arena.upload(lists);
  return {columns(), tokens(), uploaded, uploaded + starts.size()};
}

template <class T>
std::vector<T> Layout::pack_sampler(const Model& model) const {
  std::vector<T> values(critic[0].weights);
  for (std::size_t i = 0; i < generator.size(); ++i) put(generator[i], model.generator[i], true, values);
  for (int j = 0; j < tokens(); ++j) values[generator.back().bias + j] += model.calibration[j];
  return values;
}

template <class T>
std::vector<T> Layout::pack(const Model& model) const {
  std::vector<T> values(size);
  for (std::size_t i = 0; i < generator.size(); ++i) put(generator[i], model.generator[i], true, values);
  for (std::size_t i = 0; i < critic.size(); ++i) put(critic[i], model.critic[i], false, values);
  return values;
}

template <class T>
void Layout::unpack_generator(const std::vector<T>& values, Model& model) const {
  for (std::size_t i = 0; i < generator.size(); ++i) take(generator[i], values, true, model.generator[i]);
}

template <class T>
void Layout::unpack_critic(const std::vector<T>& values, Model& model) const {
  for (std::size_t i = 0; i < critic.size(); ++i) take(critic[i], values, false, model.critic[i]);
}

template ops::TokenSpans<float> Layout::upload_spans(Arena&) const;
template ops::TokenSpans<double> Layout::upload_spans(Arena&) const;
template std::vector<float> Layout::pack_sampler(const Model&) const;
template std::vector<double> Layout::pack_sampler(const Model&) const;
template std::vector<float> Layout::pack(const Model&) const;
template std::vector<double> Layout::pack(const Model&) const;
template void Layout::unpack_generator(const std::vector<float>&, Model&) const;
template void Layout::unpack_generator(const std::vector<double>&, Model&) const;
template void Layout::unpack_critic(const std::vector<float>&, Model&) const;
template void Layout::unpack_critic(const std::vector<double>&, Model&) const;

}  // namespace lockstep::gan
