// glmrgame's example: a linear SVM that tells setosa from the other two species of Fisher's irises.
// glmrgame penalises the intercept, and searches by Nelder-Mead. Here the duality gap proves the optimum.
#include <algorithm>
#include <cmath>
#include <iomanip>

#include <lockstep/io.hpp>
#include <lockstep/svm.hpp>

#include "example.hpp"

namespace {

namespace svm = lockstep::svm;

bool find_setosa(lockstep::Context& context, const std::filesystem::path& data) {
  const lockstep::Table flowers = lockstep::io::read_table(data / "classic/iris.csv");
  const lockstep::Column& species = flowers["species"];
  std::vector<double> is_setosa(flowers.rows());
  for (lockstep::Index i = 0; i < flowers.rows(); ++i) is_setosa[i] = species.text_at(i) == "setosa" ? 1 : -1;

  const svm::Model model = svm::fit(context, flowers, is_setosa, {.intercept = svm::Intercept::penalised},
                                    {.ignore = {"species"}});
  const std::vector<std::string> terms = lockstep::term_names(model.schema);
  for (lockstep::Index j = 0; j < std::ssize(terms); ++j) {
    std::cout << std::setw(14) << terms[j] << std::setw(12) << model.coefficients(j) << '\n';
  }

  constexpr double liblinear_objective = 0.8909848;
  const bool is_least = std::abs(model.objective - liblinear_objective) < 1e-6;
  std::cout << "objective " << model.objective << (is_least ? "" : ", WHICH IS NOT LIBLINEAR'S")
            << ", duality gap " << model.duality_gap << '\n';
  const std::vector<lockstep::Score> scores = svm::evaluate(context, model, {flowers, is_setosa});
  return example::reaches(*std::ranges::find(scores, "accuracy", &lockstep::Score::name), 1) && is_least;
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, find_setosa); }
