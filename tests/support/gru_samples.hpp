// Sequences and networks to test GRUs on, and the fits on which backends are compared.
#pragma once

#include <cmath>
#include <numeric>

#include "lockstep/gru.hpp"
#include "support/samples.hpp"

namespace lockstep::test {

/// The size of the error over the size of what was expected. Infinite if either has a NaN.
inline double error_in_norm(std::span<const double> found, std::span<const double> expected) {
  if (found.size() != expected.size()) return HUGE_VAL;
  double error = 0;
  for (std::size_t i = 0; i < found.size(); ++i) error += (found[i] - expected[i]) * (found[i] - expected[i]);
  if (std::isnan(error)) return HUGE_VAL;
  const double size = std::inner_product(expected.begin(), expected.end(), expected.begin(), 0.0);
  return error == 0 ? 0 : std::sqrt(error / size);
}

/// What error_in_norm may be for one pass, and for the change that a short fit makes to weights kept as
/// floats.
struct GruTolerance {
  const char* name;
  Precision precision;
  double of_pass;
  double of_fit;
};

inline std::array<GruTolerance, 3> gru_tolerances(const Context& context) {
  const bool gpu = context.device().starts_with("cuda");
  return {{{"float64", Precision::float64, 1e-11, 2e-6},
           {"float32", Precision::float32, 2e-5, 1e-4},
           {"fast", Precision::fast, gpu ? 5e-3 : 2e-5, gpu ? 2e-2 : 1e-4}}};
}

/// Each matrix and its name, in the order of PyTorch's parameters.
template <class Weights>
auto parts_of(Weights& weights) {
  std::vector parts{std::pair(std::string("vectors"), &weights.vectors)};
  for (auto& cell : weights.cells) {
    const std::string of = " of cell " + std::to_string(&cell - weights.cells.data());
    parts.emplace_back("input" + of, &cell.input);
    parts.emplace_back("recurrent" + of, &cell.recurrent);
    parts.emplace_back("input_bias" + of, &cell.input_bias);
    parts.emplace_back("recurrent_bias" + of, &cell.recurrent_bias);
  }
  parts.emplace_back("output", &weights.output);
  parts.emplace_back("output_bias", &weights.output_bias);
  return parts;
}

template <class T>
std::vector<double> flat(const gru::Weights<T>& weights) {
  std::vector<double> values;
  for (const auto& [name, part] : parts_of(weights))
    values.insert(values.end(), part->values().begin(), part->values().end());
  return values;
}

inline std::vector<double> change_of(const gru::Model& before, const gru::Model& after) {
  const std::vector<double> from = flat(before.weights);
  const std::vector<double> to = flat(after.weights);
  return vector_of(std::ssize(to), [&](Index i) { return to[i] - from.at(i); });
}

/// "0", "1" and so on.
inline std::vector<std::string> class_labels(int classes) {
  return vector_of<std::string>(classes, [](Index label) { return std::to_string(label); });
}

/// Every row in its order, by plain Adam, with nothing held out or dropped.
inline gru::Options plain_gru(int hidden, int layers = 1, bool bidirectional = false,
                              gru::Pooling pooling = gru::Pooling::last) {
  return {.unknown = gru::Unknown::skip,
          .tune_vectors = false,
          .dimension = 7,
          .min_count = 1,
          .hidden = hidden,
          .layers = layers,
          .bidirectional = bidirectional,
          .pooling = pooling,
          .dropout = 0,
          .input_dropout = 0,
          .balance = false,
          .epochs = 2,
          .batch = 8,
          .shuffle = false,
          .optimiser = Optimiser::adam,
          .learning_rate = 0.01,
          .weight_decay = 0,
          .schedule = RateSchedule::constant,
          .clip_norm = 0,
          .clip_value = 0,
          .holdout = 0.2,
          .early_stopping = 0,
          .monitor = gru::Monitor::loss};
}

/// Random rows, as the words w0 to w22, as their ids, and as a Series of their vectors.
struct GruSample {
  static constexpr int words = 23;

  /// With no classes the target is a number.
  GruSample(const std::vector<Index>& lengths, int class_count, Index dimension = 7, unsigned seed = 1)
      : classes(class_count) {
    Random random(seed);
    vectors = matrix_of(words, dimension, [&](Index, Index) { return random.normal(); });
    for (const Index length : lengths) {
      std::string& text = texts.emplace_back();
      for (Index step = 0; step < length; ++step)
        text += word(ids.emplace_back(random.below(words))).append(" ");
      offsets.push_back(std::ssize(ids));
      y.push_back(classes > 0 ? static_cast<double>(y.size() % classes) : 1 + random.normal());
      weights.push_back(static_cast<float>(random.uniform(0.5, 2)));
    }
    steps = matrix_of(std::ssize(ids), dimension, [&](Index i, Index j) { return vectors(ids[i], j); });
  }

  static std::string word(Index id) { return std::string("w").append(std::to_string(id)); }
  static std::vector<std::string> vocabulary() { return vector_of<std::string>(words, word); }
  [[nodiscard]] text::WordVectors word_vectors() const { return text::WordVectors(vectors, vocabulary()); }
  [[nodiscard]] gru::Inputs tokens() const { return gru::TokenIds{offsets, ids}; }
  [[nodiscard]] gru::Inputs series() const { return gru::Series{offsets, steps}; }

  /// A network for these rows, with weights large enough that its gates are not linear.
  [[nodiscard]] gru::Model model(const gru::Options& options, bool reads_series = false) const {
    Random random(7);
    const auto draw = [&](Index rows, Index columns) {
      const double bound = columns == 1 ? 0.5 : 2 / std::sqrt(columns);
      return matrix_of(rows, columns, [&](Index, Index) { return random.uniform(-bound, bound); });
    };
    const Index gates = 3 * options.hidden;
    const Index ways = options.bidirectional ? 2 : 1;
    const Index outputs = classes > 2 ? classes : 1;
    gru::StateDict state{.weights = {}, .bidirectional = options.bidirectional};
    for (Index cell = 0; cell < ways * options.layers; ++cell) {
      state.weights.cells.push_back({draw(gates, cell < ways ? vectors.columns() : ways * options.hidden),
                                     draw(gates, options.hidden), draw(gates, 1), draw(gates, 1)});
    }
    state.weights.output = draw(outputs, ways * options.hidden);
    state.weights.output_bias = draw(outputs, 1);
    if (!reads_series) {
      state.weights.vectors = vectors;
      state.words = vocabulary();
    }
    gru::Options reading = options;
    reading.splitting = text::Splitting::spaces;
    return gru::make_model(state, class_labels(classes), reading);
  }

  int classes;
  Matrix<float> vectors;
  std::vector<std::string> texts;
  std::vector<Index> offsets{0};
  std::vector<std::int32_t> ids;
  Matrix<float> steps;
  std::vector<double> y;
  std::vector<double> weights;
};

/// From 0 to `longest`, in no order.
inline std::vector<Index> mixed_lengths(Index rows, Index longest) {
  return vector_of<Index>(rows, [&](Index i) { return (i * i * 3 + i * 5 + longest) % (longest + 1); });
}

/// A short fit from the seed's own first weights. A large epsilon keeps Adam from magnifying rounding errors.
struct GruFit {
  GruFit(Context& context, const GruSample& sample, gru::Options options, bool reads_series = false) {
    const text::WordVectors vectors = sample.word_vectors();
    const gru::Inputs x = reads_series ? sample.series() : sample.tokens();
    const gru::FitExtras extras{.vectors = reads_series ? nullptr : &vectors, .weights = sample.weights};
    options.objective = sample.classes > 0 ? gru::Objective::classification : gru::Objective::regression;
    options.epsilon = 1e-2;
    model = gru::fit(context, x, sample.y, options, extras);
    options.epochs = 0;
    change = change_of(gru::fit(context, x, sample.y, options, extras), model);
    name = std::to_string(options.layers) + (options.bidirectional ? " x 2 x " : " x ") +
           std::to_string(options.hidden) + ", batch " + std::to_string(options.batch);
  }

  std::string name;
  gru::Model model;
  std::vector<double> change;
};

/// A fit down each path through the library. With operands of ten bits, close maxima would change places.
inline std::vector<GruFit> gru_fits(Context& context, Precision precision, std::uint64_t seed = 0) {
  using enum gru::Pooling;
  std::vector<GruFit> fits;
  const auto add = [&](gru::Options options, int batch, const GruSample& sample, bool reads_series = false) {
    options.batch = batch;
    options.precision = precision;
    options.seed = seed;
    options.shuffle = true;
    fits.emplace_back(context, sample, options, reads_series);
  };
  const auto busy = [](gru::Options options) {
    options.tune_vectors = true;
    options.dropout = 0.3;
    options.input_dropout = 0.2;
    options.clip_norm = 0.5;
    options.weight_decay = 0.1;
    options.schedule = RateSchedule::cosine;
    return options;
  };
  gru::Options descent = plain_gru(37, 1, true, mean);
  descent.optimiser = Optimiser::sgd;
  descent.learning_rate = 0.05;
  descent.clip_value = 0.05;
  add(busy(plain_gru(5, 2, true, precision == Precision::fast ? mean : max)), 70, {mixed_lengths(150, 6), 3});
  add(descent, 9, {mixed_lengths(21, 10), 0}, true);
  add(plain_gru(50), 1, {mixed_lengths(7, 12), 2});
  add(busy(plain_gru(50, 1, false, mean)), 1, {mixed_lengths(7, 12), 3});
  add(busy(plain_gru(128)), 17, {mixed_lengths(20, 4), 2});
  add(plain_gru(200, 1, false, mean), 9, {mixed_lengths(9, 4), 5});
  // One batch that is large enough to be shared among threads.
  gru::Options once = busy(plain_gru(30, 1, true, mean));
  once.epochs = 1;
  add(once, 131, {mixed_lengths(131, 36), 2});
  return fits;
}

}  // namespace lockstep::test
