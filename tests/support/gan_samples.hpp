// A small table whose columns depend on each other, and short fits to it.
#pragma once

#include "core/text.hpp"
#include "lockstep/gan.hpp"
#include "ops/random.hpp"

namespace lockstep::test {

/// `extra` more columns of 40 levels make it wide.
inline Table linked_table(Index rows, int extra = 0) {
  std::vector<std::string> job(rows);
  std::vector<double> pay(rows);
  std::vector<double> age(rows);
  std::vector<std::vector<std::string>> others(extra, job);
  for (Index i = 0; i < rows; ++i) {
    const ops::RandomBits bits = ops::draw(7, ops::Purpose::folds, i);
    const int kind = static_cast<int>(bits[0] % 7 / 2);
    job[i] = std::string(1, static_cast<char>('a' + kind));
    age[i] = 20 + 5 * kind + bits[1] % 30;
    pay[i] = kind == 0 ? ops::not_a_number : 40 * age[i] + bits[2] % 1000;
    for (int c = 0; c < extra; ++c) others[c][i] = concat("k", ops::keyed_bits(bits, c) % 40);
  }
  std::vector<Column> columns{Column::categorical("job", job), Column::numeric("pay", pay),
                              Column::numeric("age", age)};
  for (int c = 0; c < extra; ++c) columns.push_back(Column::categorical(concat("other", c), others[c]));
  return Table(std::move(columns));
}

inline gan::Options small_gan(Precision precision, int steps) {
  return {
      .bins = 6, .noise = 11, .width = 21, .steps = steps, .batch = 38, .holdout = 0, .precision = precision};
}

inline std::vector<double> flat(const gan::Model& model) {
  std::vector<double> values;
  for (const auto* network : {&model.generator, &model.critic}) {
    for (const Matrix<float>& layer : *network)
      values.insert(values.end(), layer.values().begin(), layer.values().end());
  }
  return values;
}

/// The weights after six steps less those after one, in which the first weights cancel.
inline std::vector<double> early_gan_change(Context& context, Precision precision, int extra_columns = 0) {
  const Table table = linked_table(600, extra_columns);
  const std::vector<double> before = flat(gan::fit(context, table, small_gan(precision, 1)));
  std::vector<double> change = flat(gan::fit(context, table, small_gan(precision, 6)));
  for (std::size_t i = 0; i < change.size(); ++i) change[i] -= before[i];
  return change;
}

/// Of that change, in norm.
inline constexpr double gan_tolerance_in_double = 1e-5;  // a model's weights are floats
inline constexpr double gan_tolerance_in_float = 1e-3;

}  // namespace lockstep::test
