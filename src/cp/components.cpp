#include "cp/components.hpp"

#include <algorithm>
#include <numeric>

namespace lockstep::cp {
namespace {

struct ColumnFacts {
  double length = 0;
  double largest = 0;  ///< In magnitude, with its sign.
};

/// [mode][component]
Matrix<ColumnFacts> measure(const Stack& stack, const StoredShape& shape) {
  Matrix<ColumnFacts> facts(shape.order, stack.columns());
  for (int mode = 0; mode < shape.order; ++mode) {
    for (Index i = 0; i < shape.sizes[mode]; ++i) {
      for (Index r = 0; r < stack.columns(); ++r) {
        const double value = stack(shape.first_rows[mode] + i, r);
        ColumnFacts& column = facts(mode, r);
        column.length += value * value;
        if (std::abs(value) > std::abs(column.largest)) column.largest = value;
      }
    }
    for (Index r = 0; r < stack.columns(); ++r) facts(mode, r).length = std::sqrt(facts(mode, r).length);
  }
  return facts;
}

std::vector<double> weights_of(const Matrix<ColumnFacts>& facts, double factor) {
  std::vector<double> weights(facts.columns(), factor);
  for (Index mode = 0; mode < facts.rows(); ++mode) {
    for (Index r = 0; r < facts.columns(); ++r) weights[r] *= facts(mode, r).length;
  }
  return weights;
}

bool is_finite(std::span<const double> values) {
  return std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

std::string shape_text(const std::vector<Index>& shape) {
  std::vector<std::string> sizes;
  sizes.reserve(shape.size());
  for (const Index size : shape) sizes.push_back(number_text(size));
  return join(sizes, " x ");
}

}  // namespace

void check_model(const Model& model) {
  if (model.rank() < 1 || model.rank() > most_rank) {
    fail(ErrorCode::invalid_argument, "the model has rank ", model.rank(), ", but it must be from 1 to ",
         most_rank);
  }
  const StoredShape shape(model.shape(), Layout::row_major, true);
  if (!is_finite(model.weights)) fail(ErrorCode::invalid_argument, "a weight of the model is not finite");
  for (int mode = 0; mode < shape.order; ++mode) {
    const Matrix<double>& factor = model.factors[mode];
    if (factor.columns() != model.rank()) {
      fail(ErrorCode::invalid_argument, "the model has ", model.rank(), " weights, but the factor of mode ",
           mode, " has ", factor.columns(), " columns");
    }
    if (!is_finite(factor.values()))
      fail(ErrorCode::invalid_argument, "the model's factor of mode ", mode, " is not finite");
  }
}

void check_model(const Model& model, const StoredShape& shape) {
  check_model(model);
  if (model.shape() != shape.callers()) {
    fail(ErrorCode::invalid_argument, "the model's shape is ", shape_text(model.shape()),
         ", but the tensor's is ", shape_text(shape.callers()));
  }
}

Stack stack_of(const Model& model, const StoredShape& shape, int weighted_mode) {
  Stack stack(shape.all_rows(), model.rank());
  for (int mode = 0; mode < shape.order; ++mode)
    std::ranges::copy(model.factors[shape.mode(mode)].values(), &stack(shape.first_rows[mode]));
  for (Index i = 0; i < shape.sizes[weighted_mode]; ++i) {
    for (Index r = 0; r < model.rank(); ++r)
      stack(shape.first_rows[weighted_mode] + i, r) *= model.weights[r];
  }
  return stack;
}

Stack balanced(Stack stack, const StoredShape& shape, ops::Modes free_modes, double factor) {
  const Matrix<ColumnFacts> facts = measure(stack, shape);
  const std::vector<double> weights = weights_of(facts, factor);
  std::vector<double> scales(weights.size());
  for (int mode = 0; mode < shape.order; ++mode) {
    for (Index r = 0; r < stack.columns(); ++r) {
      // A component of no weight keeps the columns that it has, from which a fit can bring it back.
      const bool is_free = (free_modes >> mode & 1) != 0 && weights[r] > 0;
      const double length = is_free ? std::pow(weights[r], 1.0 / std::popcount(free_modes)) : 1;
      scales[r] = facts(mode, r).length > 0 ? length / facts(mode, r).length : 0;
    }
    for (Index i = 0; i < shape.sizes[mode]; ++i) {
      for (Index r = 0; r < stack.columns(); ++r) stack(shape.first_rows[mode] + i, r) *= scales[r];
    }
  }
  return stack;
}

Model normal_form(const Stack& stack, const StoredShape& shape, ops::Modes free_modes, double factor) {
  const Matrix<ColumnFacts> facts = measure(stack, shape);
  const std::vector<double> weights = weights_of(facts, factor);
  std::vector<Index> sorted(weights.size());
  std::iota(sorted.begin(), sorted.end(), 0);
  std::ranges::stable_sort(sorted, [&](Index a, Index b) { return weights[a] > weights[b]; });

  Model model;
  for (const Index r : sorted) model.weights.push_back(weights[r]);
  std::vector<double> signs_owed(weights.size(), 1);
  std::vector<double> divisors(weights.size());
  for (int callers = 0; callers < shape.order; ++callers) {
    const int mode = shape.mode(callers);
    const bool is_free = (free_modes >> mode & 1) != 0;
    free_modes &= ~(ops::Modes{1} << mode);
    for (Index r = 0; r < stack.columns(); ++r) {
      const double sign = !is_free          ? 1
                          : free_modes == 0 ? signs_owed[r]
                                            : std::copysign(1.0, facts(mode, r).largest);
      signs_owed[r] *= sign;
      divisors[r] = sign * facts(mode, r).length;
    }
    Matrix<double>& out = model.factors.emplace_back(shape.sizes[mode], stack.columns());
    const double level =
        1 / std::sqrt(static_cast<double>(out.rows()));  // a unit column for one that is zero
    for (Index i = 0; i < out.rows(); ++i) {
      for (Index place = 0; const Index r : sorted)
        out(i, place++) = divisors[r] != 0 ? stack(shape.first_rows[mode] + i, r) / divisors[r] : level;
    }
  }
  return model;
}

Matrix<double> component_products(const Model& a, const Model& b) {
  Matrix<double> products(a.rank(), b.rank());
  std::fill_n(products.data(), a.rank() * b.rank(), 1);
  for (Index mode = 0; mode < a.order(); ++mode) {
    Matrix<double> gram(a.rank(), b.rank());
    for (Index i = 0; i < a.factors[mode].rows(); ++i) {
      for (Index r = 0; r < a.rank(); ++r) {
        for (Index s = 0; s < b.rank(); ++s) gram(r, s) += a.factors[mode](i, r) * b.factors[mode](i, s);
      }
    }
    std::transform(gram.values().begin(), gram.values().end(), products.data(), products.data(),
                   std::multiplies{});
  }
  return products;
}

}  // namespace lockstep::cp
