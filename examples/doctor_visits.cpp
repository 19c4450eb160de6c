// Do people who pay more of the bill see a doctor less? Poisson regression on the RAND Health Insurance
// Experiment. The counts vary far more than Poisson's, so the robust errors are the ones to read.
#include <lockstep/glm.hpp>
#include <lockstep/io.hpp>

#include "example.hpp"

namespace {

namespace glm = lockstep::glm;

bool explain_visits(lockstep::Context& context, const std::filesystem::path& data) {
  const lockstep::Table people = lockstep::io::read_table(data / "glm/randhie.csv");
  const glm::Model model = glm::fit(context, people, people["mdvis"], {.family = glm::Family::poisson});
  std::cout << glm::summary(model) << '\n';

  // statsmodels 0.15 has a deviance of 83,934.238, and 92,389.424 with the intercept alone.
  return example::reaches({"share of the deviance explained", 1 - model.deviance / model.null_deviance},
                          0.0915168);
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, explain_visits); }
