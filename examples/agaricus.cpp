// Sparse input and early stopping: which mushrooms are poisonous? (Schlimmer, UCI; as LIBSVM files.)
#include <lockstep/io.hpp>
#include <lockstep/lockstep.hpp>

#include "example.hpp"

namespace {

namespace gbdt = lockstep::gbdt;
namespace io = lockstep::io;

bool classify_mushrooms(lockstep::Context& context, const std::filesystem::path& data) {
  const io::SparseData train = io::read_libsvm(data / "agaricus/agaricus.txt.train");
  // A LIBSVM file does not state its width, so the second takes that of the first.
  const io::SparseData valid =
      io::read_libsvm(data / "agaricus/agaricus.txt.test", {.schema = io::schema_of(train.x)});
  const lockstep::Dataset validation{valid.x, valid.labels};

  const gbdt::Model model =
      gbdt::fit(context, train.x, train.labels,
                {.rounds = 1000, .max_depth = 4, .metrics = {"accuracy", "logloss"}, .early_stopping = 30},
                {.validation = {validation}});

  const bool stopped_early = model.report.stop_reason == lockstep::StopReason::early_stopping;
  std::cout << (stopped_early ? "stopped early, after " : "DID NOT STOP EARLY in ") << model.report.steps
            << " rounds, and kept " << model.rounds() << '\n';
  return example::reaches(gbdt::evaluate(context, model, validation, {"accuracy"})[0], 0.995) &&
         stopped_early;
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, classify_mushrooms); }
