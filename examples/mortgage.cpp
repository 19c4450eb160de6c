// Train on one file and score another: which loans become delinquent? (Fannie Mae, as prepared by NVIDIA.)
// Only the second file has a header, so their columns match by position.
#include <lockstep/io.hpp>
#include <lockstep/lockstep.hpp>

#include "example.hpp"

namespace {

namespace gbdt = lockstep::gbdt;
namespace io = lockstep::io;

bool predict_delinquency(lockstep::Context& context, const std::filesystem::path& data) {
  const lockstep::Table train = io::read_table(data / "mortgage-small/train/mortgage-small.csv");
  const gbdt::Model model =
      gbdt::fit(context, train, train.columns().back(), {.rounds = 100, .max_depth = 8});

  const lockstep::Table loans =
      io::read_table(data / "mortgage-small/eval/mortgage-small.csv", {.schema = model.schema});
  const lockstep::Column& delinquent = lockstep::find_target(model.schema, loans);
  std::cout << "trained on " << train.rows() << " rows; scoring " << delinquent.name() << " on "
            << loans.rows() << '\n';
  return example::reaches(gbdt::evaluate(context, model, {loans, delinquent}, {"auc"})[0], 0.95);
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, predict_delinquency); }
