// How many clusters has each column? SAS's nonParametricBayes.gmm example, on its home-equity loans (HMEQ).
// A property's value and the age of the oldest credit line are fitted each on its own, around its missing
// cells.
#include <lockstep/io.hpp>
#include <lockstep/lockstep.hpp>

#include "example.hpp"

namespace {

namespace gmm = lockstep::gmm;

bool find_centroids(lockstep::Context& context, const std::filesystem::path& data) {
  const lockstep::Table loans = lockstep::io::read_table(data / "hmeq/hmeq.csv");
  const lockstep::Table inputs({loans["VALUE"], loans["CLAGE"]});
  const gmm::Options options{.components = 10,
                             .covariance = gmm::Covariance::diagonal,
                             .method = gmm::Method::variational,
                             .max_iterations = 30,
                             .concentration = 1,
                             .merge = false};
  const gmm::ColumnMixtures mixtures = gmm::fit_columns(context, inputs, options);
  example::print(gmm::centroids(mixtures));

  // scikit-learn 1.9 reaches -12.115 and -5.769 with these settings. One Gaussian has -12.376 and -5.871.
  const bool value = example::reaches({"VALUE log_likelihood", mixtures.columns[0].log_likelihood}, -12.125);
  const bool age = example::reaches({"CLAGE log_likelihood", mixtures.columns[1].log_likelihood}, -5.779);
  return value && age;
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, find_centroids); }
