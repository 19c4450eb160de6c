#include <array>

#include "linear/row_scorer.hpp"
#include "svm/kernel/kernel.hpp"
#include "svm/kernel/points.hpp"

namespace lockstep::svm {
namespace {

class KernelScorer final : public ScorerOf<KernelScorer> {
 public:
  explicit KernelScorer(const Model& model)
      : ScorerOf(std::ssize(model.schema.inputs), model.outputs() * (model.options.probabilities ? 2 : 1)),
        geometry_(model),
        cells_({model.schema, {}, model.term_means, model.options.missing}),
        group_sizes_(model.expansion.group_sizes),
        weights_(model.expansion.weights),
        intercepts_(model.expansion.intercepts),
        sigmoids_(model.expansion.sigmoids),
        pairing_{classes_of(model), intercepts_.data(), sigmoids_.data()} {
    std::vector<Entry> terms(1);
    for (const Field& field : model.schema.inputs) {
      const auto input = static_cast<std::int32_t>(inputs_.size());
      inputs_.push_back({field.categorical, 0});
      if (!field.categorical) terms.push_back({input, -1, 0});
      for (std::int32_t level = 0; field.categorical && level < std::ssize(field.levels); ++level)
        terms.push_back({input, level, 0});
    }
    for (const std::int32_t term : geometry_.dense_terms) {
      inputs_[terms[term].input].centre = geometry_.centres[dense_inputs_.size()];
      dense_inputs_.push_back(terms[term].input);
    }
    lay_out(model.expansion, terms);
  }

  template <class T>
  void score(std::span<const T> row, std::span<double> out) const {
    std::array<double, copied_inputs> copy;
    double norm = 0;
    bool dropped = false;
    for (Index j = 0; j < inputs; ++j) {
      const double value = coordinate(j, row[j]);
      if (j < copied_inputs) copy[j] = value;
      dropped |= std::isnan(value);
      const double length = !inputs_[j].categorical ? value : value >= 0 ? geometry_.scale : 0;
      norm += length * length;
    }
    if (dropped) {
      std::fill_n(out.begin(), outputs, ops::not_a_number);
      return;
    }
    if (!std::isfinite(geometry_.largest_kernel(norm, largest_norm_)))
      fail_overflow(geometry_.kernel, "double", "this row");

    std::array<double, most_stacked_pairs> stacked;
    std::vector<double> spilled(pairing_.pairs() > most_stacked_pairs ? pairing_.pairs() : 0);
    double* decisions = spilled.empty() ? stacked.data() : spilled.data();
    std::ranges::copy(intercepts_, decisions);
    if (inputs <= copied_inputs) {
      add_vectors([&](Index j) { return copy[j]; }, norm / 2, decisions);
    } else {
      add_vectors([&](Index j) { return j < copied_inputs ? copy[j] : coordinate(j, row[j]); }, norm / 2,
                  decisions);
    }
    pairing_.vote(decisions, out.data());
    if (outputs > pairing_.outputs()) pairing_.couple(decisions, out.data() + pairing_.outputs());
  }

 private:
  static constexpr Index copied_inputs = 1024;              // 8 KiB of the caller's stack
  static constexpr int most_stacked_pairs = 128 * 127 / 2;  // up to 64 KiB more
  static constexpr Index strip = 16;                        // sums that fit the baseline's registers

  struct Input {
    bool categorical;
    double centre;
  };
  struct Entry {
    std::int32_t input;
    std::int32_t level;  ///< -1 for a number.
    double value;
  };

  void lay_out(const Expansion& expansion, const std::vector<Entry>& terms) {
    const Index width = expansion.dense.columns();
    const CsrMatrix<double>& sparse = expansion.sparse;
    dense_.resize(ops::divide_up(sparse.rows(), strip) * strip * width);
    offsets_ = sparse.offsets;
    for (Index i = 0; i < sparse.rows(); ++i) {
      double norm = 0;
      for (Index k = 0; k < width; ++k) {
        const double value = (expansion.dense(i, k) - geometry_.centres[k]) * geometry_.scale;
        dense_[(i / strip * width + k) * strip + i % strip] = value;
        norm += value * value;
      }
      for (Index e = offsets_[i]; e < offsets_[i + 1]; ++e) {
        const double value = entries_.emplace_back(terms[sparse.indices[e]]).value =
            sparse.values[e] * geometry_.scale;
        norm += value * value;
      }
      half_norms_.push_back(norm / 2);
      largest_norm_ = std::max(largest_norm_, norm);
    }
  }

  /// A number, centred and scaled; or a level.
  [[nodiscard]] double coordinate(Index j, const Cell& cell) const {
    const double value = cells_.read(j, cell);
    return inputs_[j].categorical ? value : (value - inputs_[j].centre) * geometry_.scale;
  }

  /// Of the dense terms, for the strip of vectors that begins at `first`.
  template <class Read>
  [[nodiscard]] std::array<double, strip> dense_products(const Read& read, Index first) const {
    std::array<double, strip> sums{};
    const double* next = dense_.data() + first * std::ssize(dense_inputs_);
    for (const std::int32_t input : dense_inputs_) {
      const double value = read(input);
      for (double& sum : sums) sum += value * *next++;
    }
    return sums;
  }

  template <class Read>
  void add_vectors(const Read& read, double half_norm, double* decisions) const {
    const int others = pairing_.classes - 1;
    std::array<double, strip> products{};
    std::array<double, most_classes> sums;
    Index i = 0;
    for (int group = 0; group < std::ssize(group_sizes_); ++group) {
      std::fill_n(sums.begin(), others, 0);
      for (const Index end = i + group_sizes_[group]; i < end; ++i) {
        if (i % strip == 0) products = dense_products(read, i);
        double product = products[i % strip];
        for (Index e = offsets_[i]; e < offsets_[i + 1]; ++e) {
          const auto [input, level, value] = entries_[e];
          product += value * (level < 0 ? read(input) : (read(input) == level ? 1 : 0) * geometry_.scale);
        }
        const double kernel = geometry_.kernel(product, half_norm + half_norms_[i]);
        const double* weights = weights_.row(i).data();
        for (int column = 0; column < others; ++column) sums[column] += kernel * weights[column];
      }
      for (int other = 0; other <= others; ++other) {
        if (other != group)
          decisions[pairing_.pair(group, other)] += sums[ops::Pairing::column(group, other)];
      }
    }
  }

  Geometry geometry_;
  linear::RowScorer cells_;
  std::vector<Index> group_sizes_;
  Matrix<double> weights_;
  std::vector<double> intercepts_;
  Matrix<double> sigmoids_;
  ops::Pairing pairing_;
  std::vector<Input> inputs_;
  std::vector<std::int32_t> dense_inputs_;
  std::vector<double> dense_;  ///< [strip of vectors][dense term][vector]
  std::vector<Index> offsets_;
  std::vector<Entry> entries_;
  std::vector<double> half_norms_;
  double largest_norm_ = 0;
};

}  // namespace

std::shared_ptr<const Predictor::Scorer> kernel_scorer(const Model& model) {
  return std::make_shared<const KernelScorer>(model);
}

}  // namespace lockstep::svm
