// Learns whether a point lies inside a circle, saves the model, and scores new points with it.
#include <iostream>
#include <random>

#include <lockstep/lockstep.hpp>

int main() {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> uniform(-1, 1);
  lockstep::Matrix<float> x(10'000, 2);
  std::vector<float> y(x.rows());
  for (lockstep::Index i = 0; i < x.rows(); ++i) {
    x(i, 0) = uniform(random);
    x(i, 1) = uniform(random);
    y[i] = x(i, 0) * x(i, 0) + x(i, 1) * x(i, 1) < 0.5F ? 1 : 0;
  }

  lockstep::Context context;  // The GPU where one pays off, else the CPU.
  const auto model = lockstep::gbdt::fit(context, x, y, {.rounds = 50, .max_leaves = 15});
  lockstep::save(model, "circle.safetensors");

  const std::vector<float> points{0.1F, 0.2F, 0.9F, 0.8F};
  const auto inside = lockstep::gbdt::predict(context, model, lockstep::row_major(points.data(), 2, 2));
  std::cout << "P(inside) near the centre: " << inside(0) << ", in a corner: " << inside(1) << '\n';
  return inside(0) > 0.9 && inside(1) < 0.1 ? 0 : 1;
}
