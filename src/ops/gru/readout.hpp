// Above the last layer: pooling, the output layer and the loss. A team does all of it for one sequence, since
// at small batches a launch costs more than the work.
#pragma once

#include "ops/gru/inputs.hpp"
#include "ops/gru/pooling.hpp"
#include "ops/margins.hpp"
#include "ops/nn/dropout.hpp"

namespace lockstep::ops {

template <class T>
struct Readout {
  static constexpr int cost = 50;
  Sequences batch;
  const std::int32_t* rows;  ///< Each sequence's row of the data.
  StatePool<T> pool;
  const T* weights;  ///< [output][pool.width]
  const T* bias;
  int outputs;
  Link link;

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return batch.count; }
  [[nodiscard]] LOCKSTEP_SHARED int width() const { return pool.width * pool.slices; }
  /// Padded, since a GPU reads several margins at once.
  [[nodiscard]] LOCKSTEP_SHARED Index scratch_size() const { return padded_width(outputs); }

  /// Leaves the margins in the scratch. `input(j)` is a pooled value.
  template <class Team, class Input>
  LOCKSTEP_SHARED Softmax find_margins(Team& team, const Input& input) const {
    constexpr int few = 8;
    double* margins = team.scratch();
    const auto term = [&](int k, int j) {
      return static_cast<double>(weights[Index{k} * pool.width + j]) * input(j);
    };
    if (outputs <= few) {
      for (int k = 0; k < outputs; ++k) {
        const double offset = bias[k];
        const double margin = offset + team.sum(pool.width, [&](int j) { return term(k, j); });
        team.once([&] { margins[k] = margin; });
      }
    } else {
      team.for_each(outputs, [&](int k) {
        double margin = bias[k];
        for (int j = 0; j < pool.width; ++j) margin += term(k, j);
        margins[k] = margin;
      });
    }
    if (link != Link::softmax) return {};
    const double largest = value_of_key(team.max(outputs, [&](int k) { return sort_key(margins[k]); }));
    return {largest, team.sum(outputs, [&](int k) { return exp(margins[k] - largest); })};
  }

  [[nodiscard]] LOCKSTEP_SHARED double response(double* margins, int k, const Softmax& terms) const {
    return Margins{margins, 0, 1, outputs, link}.response(0, k, terms);
  }
};

/// Writes each row's responses; or its margins, if the link is the identity; or its pooled vector.
template <class T>
struct ScoreSequences : Readout<T> {
  Units target;
  int pooled_hidden;  ///< If not 0, the units of a direction, which are written without their padding.
  int columns;
  double* results;

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int sequence) const {
    double* result = results + Index{this->rows[sequence]} * columns;
    const T* pooled = this->pool.pooled + Index{sequence} * this->pool.width;
    this->pool.gather(team, this->batch, sequence);
    if (pooled_hidden > 0) {
      return team.for_each(columns, [&](int j) {
        result[j] = pooled[j / pooled_hidden * padded_width(pooled_hidden) + j % pooled_hidden];
      });
    }
    const Softmax terms = this->find_margins(team, [&](int j) { return pooled[j]; });
    team.for_each(columns, [&](int k) {
      result[k] = target.centre + target.scale * this->response(team.scratch(), k, terms);
    });
  }
};

/// Finds each sequence's loss, and the slopes of share * weight * loss down to the last layer's states.
template <class T>
struct JudgeSequences : Readout<T> {
  const double* labels;  ///< In the network's units.
  const double* row_weights;
  double share;
  Dropout dropout;
  double* losses;    ///< Weighted, by row.
  T* margin_slopes;  ///< [sequence][padded outputs]
  T* pooled_slopes;
  T* state_slopes;
  T* magnitudes;

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int sequence) const {
    const StatePool<T>& states = this->pool;
    const Link kind = this->link;
    const int row = this->rows[sequence];
    const double label = labels[row];
    const double weight = row_weights[row];
    const Index first = Index{sequence} * states.width;
    T* pooled = states.pooled + first;
    states.gather(team, this->batch, sequence);
    if (dropout.threshold > 0)
      team.for_each(states.width, [&](int j) { pooled[j] = dropout.of(pooled[j], first + j); });

    const Softmax terms = this->find_margins(team, [&](int j) { return pooled[j]; });
    double* margins = team.scratch();
    const double own = margins[kind == Link::softmax ? static_cast<int>(label) : 0];
    team.for_each(this->outputs, [&](int k) {
      const double wanted = kind != Link::softmax ? label : label == k ? 1 : 0;
      const double error = this->response(margins, k, terms) - wanted;
      margins[k] = share * weight * (kind == Link::identity ? 2 * error : error);
      margin_slopes[Index{sequence} * padded_width(this->outputs) + k] = static_cast<T>(margins[k]);
    });
    const double largest = value_of_key(team.max(states.width, [&](int j) {
      double slope = 0;
      for (int k = 0; k < this->outputs; ++k)
        slope += margins[k] * this->weights[Index{k} * states.width + j];
      pooled_slopes[first + j] = dropout.of(static_cast<T>(slope), first + j);
      return sort_key(std::abs(slope));
    }));
    states.spread(team, this->batch, sequence, pooled_slopes + first, state_slopes);
    team.once([&] {
      magnitudes[sequence] = static_cast<T>(largest * dropout.scale);
      losses[row] = weight * loss(own, label, terms);
    });
  }

  /// `margin` is the label's own, where there are several.
  [[nodiscard]] LOCKSTEP_SHARED double loss(double margin, double label, const Softmax& terms) const {
    if (this->link == Link::identity) return (margin - label) * (margin - label);
    if (this->link == Link::sigmoid) return softplus(label == 1 ? -margin : margin);
    return terms.largest + log(terms.sum) - margin;
  }
};

}  // namespace lockstep::ops
