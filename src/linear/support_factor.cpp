#include "linear/support_factor.hpp"

#include <Eigen/Cholesky>

namespace lockstep::linear {
namespace {

/// A share of the diagonal. It gives dependent members a long step, which ends where one of them reaches
/// zero.
constexpr double jitter = 1e-11;

}  // namespace

void SupportFactor::follow(const Eigen::MatrixXd& matrix, const Vector& diagonal,
                           const Eigen::ArrayX<bool>& wanted) {
  const Index count = wanted.count();
  if (lower_.rows() < count)
    lower_.conservativeResizeLike(Eigen::MatrixXd::Zero(count + count / 4, count + count / 4));
  if (4 * wanted(members_).count() < 3 * count) {
    members_.clear();
    for (Index j = 0; j < wanted.size(); ++j) {
      if (wanted[j]) members_.push_back(j);
    }
    Eigen::Ref<Eigen::MatrixXd> corner = lower_.topLeftCorner(count, count);
    corner = matrix(members_, members_);
    corner.diagonal().array() = corner.diagonal().array() * (1 + jitter) + diagonal(members_);
    if (Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>>(corner).info() == Eigen::Success) return;
    members_.clear();
  }
  for (Index place = size() - 1; place >= 0; --place) {
    if (!wanted[members_[place]]) remove(place);
  }
  Eigen::ArrayX<bool> absent = wanted;
  absent(members_) = false;
  for (Index j = 0; j < absent.size(); ++j) {
    if (absent[j]) add(matrix, diagonal, j);
  }
}

void SupportFactor::add(const Eigen::MatrixXd& matrix, const Vector& diagonal, Index member) {
  Eigen::VectorXd row = matrix(members_, member);
  lower_.topLeftCorner(size(), size()).triangularView<Eigen::Lower>().solveInPlace(row);
  const double pivot = matrix(member, member) * (1 + jitter) + diagonal[member] - row.squaredNorm();
  if (!(pivot > 0)) return;
  lower_.row(size()).head(size()) = row;
  lower_(size(), size()) = std::sqrt(pivot);
  members_.push_back(member);
}

void SupportFactor::remove(Index place) {
  const Index after = size() - place - 1;
  Eigen::VectorXd column = lower_.col(place).segment(place + 1, after);
  for (Index j = 0; j + 1 < size(); ++j) {
    const Index first = std::max(j, place);
    std::copy_n(&lower_(first, j < place ? j : j + 1) + 1, size() - 1 - first, &lower_(first, j));
  }
  members_.erase(members_.begin() + place);
  update_from(place, std::move(column), 1);
}

void SupportFactor::update(const Eigen::VectorXd& v, double sign) { update_from(0, v(members_), sign); }

void SupportFactor::update_from(Index first, Eigen::VectorXd v, double sign) {
  for (Index j = first; j < size(); ++j) {
    const double old = lower_(j, j);
    const double square = old * old + sign * v[j - first] * v[j - first];
    if (!(square > 0)) return clear();
    const double cosine = (lower_(j, j) = std::sqrt(square)) / old;
    const double sine = v[j - first] / old;
    auto below = lower_.col(j).segment(j + 1, size() - j - 1);
    auto rest = v.tail(size() - j - 1);
    below = (below + sign * sine * rest) * (1 / cosine);
    rest = cosine * rest - sine * below;
  }
}

Vector SupportFactor::solve(const Vector& side) const {
  const auto factor = lower_.topLeftCorner(size(), size()).triangularView<Eigen::Lower>();
  return Eigen::VectorXd(factor.transpose().solve(factor.solve(side.matrix())));
}

}  // namespace lockstep::linear
