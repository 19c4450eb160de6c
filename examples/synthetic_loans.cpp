// Loans that never were. SAS's tabularGanTrain example, on four columns of its home-equity loans (HMEQ): a
// mixture for each number gives its centroids, and the GAN is trained, saved, loaded and asked for five rows.
#include <unistd.h>

#include <lockstep/io.hpp>
#include <lockstep/lockstep.hpp>

#include "example.hpp"

namespace {

namespace gan = lockstep::gan;
namespace gmm = lockstep::gmm;

bool imitate_loans(lockstep::Context& context, const std::filesystem::path& data) {
  const lockstep::Table all = lockstep::io::read_table(data / "hmeq/hmeq.csv");
  const lockstep::Table loans({all["BAD"], all["VALUE"], all["CLAGE"], all["JOB"]});
  const lockstep::Table centroids = gmm::centroids(gmm::fit_columns(
      context, loans, {.components = 10, .method = gmm::Method::variational, .max_iterations = 30},
      {.ignore = {"BAD", "JOB"}}));

  // Four columns need only a small network and a short fit.
  const gan::Options options{.categorical = {"BAD"}, .noise = 16, .width = 64, .steps = 1000, .batch = 256};
  const gan::Model trained = gan::fit(context, loans, options, {.centroids = &centroids});

  const std::filesystem::path file =
      std::filesystem::temp_directory_path() / ("loans-" + std::to_string(getpid()) + ".safetensors");
  lockstep::save(trained, file);
  const auto model = lockstep::load<gan::Model>(file);
  std::filesystem::remove(file);
  example::print(gan::sample(context, model, 5));

  // On these 596 held-out rows, detection varies by 0.1 with the seed. Trends are steadier, and an untrained
  // generator has 0.89 to 0.90.
  std::cout << "detection " << model.quality.detection << '\n';
  const bool shapes = example::reaches({"shapes", model.quality.shapes}, 0.95);
  return example::reaches({"trends", model.quality.trends}, 0.91) && shapes;
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, imitate_loans); }
