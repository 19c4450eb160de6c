#include "gru/labels.hpp"

#include <algorithm>
#include <numeric>

#include "core/text.hpp"
#include "data/targets.hpp"
#include "nn/draws.hpp"

namespace lockstep::gru {

namespace {

template <class Term>
double mean_of(const Labels& labels, const Term& term) {
  double sum = 0;
  double total = 0;
  for (std::size_t i = 0; i < labels.values.size(); ++i) {
    sum += labels.weights[i] * term(labels.values[i]);
    total += labels.weights[i];
  }
  return sum / total;
}

}  // namespace

Labels::Labels(Runtime& runtime, const Field& target, Index rows, const Values& y,
               const Values& given_weights) {
  const TargetData data(runtime, target, rows, y, given_weights);
  values = runtime.download(data.view().labels, rows);
  weights = given_weights.given() ? read_weights<double>(runtime, given_weights, rows).to_host()
                                  : std::vector<double>(rows, 1);
}

Labels Labels::take(std::span<const Index> rows) const {
  Labels taken;
  for (const Index row : rows) {
    taken.values.push_back(values[row]);
    taken.weights.push_back(weights[row]);
  }
  return taken;
}

void Labels::weigh_classes(const std::vector<double>& factors) {
  if (factors.empty()) return;
  const double largest = std::ranges::max(factors);  // only their ratios matter, and these cannot overflow
  for (std::size_t i = 0; i < values.size(); ++i)
    weights[i] *= factors[static_cast<Index>(values[i])] / largest;
}

void Labels::normalise(std::span<const Index> rows, const Scaling& target) {
  double total = 0;
  for (const Index row : rows) total += weights[row];
  for (const Index row : rows) {
    weights[row] *= static_cast<double>(rows.size()) / total;
    values[row] = (values[row] - target.centre) / target.scale;
  }
}

std::vector<double> class_totals(const Labels& labels, const Field& target) {
  std::vector<double> totals(target.levels.size());
  for (std::size_t i = 0; i < labels.values.size(); ++i)
    totals[static_cast<Index>(labels.values[i])] += labels.weights[i];
  return totals;
}

std::vector<double> class_factors(const Labels& labels, const Field& target, const Options& options) {
  if (options.class_weights.empty() && !options.balance) return {};
  const char* name = options.balance ? "balance" : "class_weights";
  if (!target.categorical)
    fail(ErrorCode::invalid_argument, "option '", name, "' needs classes, but this is a regression");
  std::vector<double> factors = options.class_weights;
  if (factors.empty()) factors.assign(target.levels.size(), 1);
  if (factors.size() != target.levels.size()) {
    fail(ErrorCode::invalid_argument, "option 'class_weights' has ", factors.size(),
         " weights, but there are ", target.levels.size(), " classes");
  }
  const std::vector<double> totals = class_totals(labels, target);
  if (std::inner_product(totals.begin(), totals.end(), factors.begin(), 0.0) == 0)
    fail(ErrorCode::invalid_argument, "option 'class_weights' gives every row a weight of 0");
  for (std::size_t k = 0; k < factors.size() && options.balance; ++k)
    factors[k] = totals[k] > 0 ? factors[k] / totals[k] : 0;
  return factors;
}

Scaling scaling_of(const Labels& labels) {
  const double first = labels.values.front();
  const double mean = first + mean_of(labels, [&](double value) { return value - first; });
  const double deviation =
      std::sqrt(mean_of(labels, [&](double value) { return (value - mean) * (value - mean); }));
  return {mean, deviation > 0 ? deviation : 1};
}

double constant_loss(const Labels& training, const Labels& held_out, const Field& target) {
  const double mean = scaling_of(training).centre;
  const std::vector<double> totals =
      target.categorical ? class_totals(training, target) : std::vector<double>{};
  const double all = std::accumulate(totals.begin(), totals.end(), 0.0);
  const double loss = mean_of(held_out, [&](double value) {
    return target.categorical ? -std::log(std::max(totals[static_cast<Index>(value)] / all, 1e-15))
                              : (value - mean) * (value - mean);
  });
  return target.categorical ? loss : std::sqrt(loss);
}

Split split_rows(const Labels& labels, const Field& target, double share, std::uint64_t seed) {
  constexpr double largest_raised_share = 0.25;
  constexpr double fewest_held_out = 10;
  constexpr Index class_that_gives_one = 4;
  std::vector<std::vector<Index>> classes(target.categorical ? target.levels.size() : 1);
  for (Index row = 0; row < std::ssize(labels.values); ++row) {
    if (labels.weights[row] > 0)
      classes[target.categorical ? static_cast<Index>(labels.values[row]) : 0].push_back(row);
  }
  const auto count =
      static_cast<double>(std::ranges::count_if(labels.weights, [](double weight) { return weight > 0; }));
  if (share > 0)
    share = fewest_held_out > std::max(share, largest_raised_share) * count
                ? 0
                : std::max(share, fewest_held_out / count);
  Split split;
  Index seen = 0;
  for (std::vector<Index>& rows : classes) {
    nn::shuffle(std::span(rows), ops::draw(seed, ops::Purpose::held_out_rows, seen));
    // Rounding is carried from class to class, so that many small ones still give their share.
    seen += std::ssize(rows);
    const Index due = std::llround(share * static_cast<double>(seen)) - std::ssize(split.held_out);
    const Index least = share > 0 && std::ssize(rows) >= class_that_gives_one ? 1 : 0;
    const auto cut = rows.begin() + std::clamp<Index>(due, least, std::ssize(rows) / 2);
    split.held_out.insert(split.held_out.end(), rows.begin(), cut);
    split.training.insert(split.training.end(), cut, rows.end());
  }
  std::ranges::sort(split.training);
  std::ranges::sort(split.held_out);
  return split;
}

}  // namespace lockstep::gru
