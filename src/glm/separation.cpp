#include "glm/separation.hpp"

#include "linear/fetch.hpp"
#include "linear/gram.hpp"
#include "ops/linear.hpp"

namespace lockstep::glm {

std::vector<bool> find_unbounded(const linear::Loss& loss, double null_loss) {
  constexpr double perfect = 1e-6;
  // Under these links a finite margin gives a mean of 0.
  if (loss.rule.likelihood.link == Link::identity || loss.rule.likelihood.link == Link::sqrt) return {};
  const linear::Basis& basis = loss.basis;
  const Array<double> factors = basis.runtime.allocate<double>(loss.rows.count * basis.outputs);
  const ops::FittedRows fit{loss.rule, loss.rows, loss.margins()};
  if (linear::fetch<ops::UnsaturatedFactors>(basis.runtime, fit, perfect * std::min(null_loss, 1.0),
                                             factors.data())
          .at[0] == 0)
    return {};
  linear::Gram gram(basis, basis.free);
  gram.sum(loss.rows, factors.data(), loss.weight, false);
  gram.read_as(1 / loss.weight, basis.outputs > 1);

  // As for aliases: what only the noise on the diagonal determines changes with that noise.
  double noise = 4e-15;
  const auto factor = [&](double times) {
    return linear::Cholesky(gram, 1 + times * noise, linear::Vector::Constant(gram.order(), times * 1e-40));
  };
  while (!factor(1).exists() && noise < 1) noise *= 4;
  const std::array factors_of{factor(1), factor(16)};
  if ((factors_of[1].pivots() <= 3 * factors_of[0].pivots()).all()) return {};
  const auto variances = [&](const linear::Cholesky& cholesky) -> linear::Vector {
    Eigen::MatrixXd inverse = cholesky.inverse();
    basis.leave(inverse);
    inverse.transposeInPlace();
    basis.leave(inverse);
    return inverse.diagonal();
  };
  const Eigen::ArrayX<bool> unbounded = variances(factors_of[0]) > 2 * variances(factors_of[1]);
  return unbounded.any() ? std::vector<bool>(unbounded.begin(), unbounded.end()) : std::vector<bool>();
}

}  // namespace lockstep::glm
