// Categories as they come, with no encoding: which flights leave late? (US Bureau of Transportation
// Statistics, as sampled by mlcourse.ai.) Then one flight is scored as a service would score it.
#include <array>

#include <lockstep/io.hpp>
#include <lockstep/lockstep.hpp>

#include "example.hpp"

namespace {

namespace gbdt = lockstep::gbdt;

bool predict_delays(lockstep::Context& context, const std::filesystem::path& data) {
  const lockstep::Table flights = lockstep::io::read_table(data / "airline/flight_delays_train.csv");
  std::vector<lockstep::Index> train_rows;
  std::vector<lockstep::Index> test_rows;
  for (lockstep::Index i = 0; i < flights.rows(); ++i) (i % 5 == 4 ? test_rows : train_rows).push_back(i);
  const lockstep::Table train = flights.take(train_rows);
  const lockstep::Table test = flights.take(test_rows);

  // Every text column is categorical, and the target's column is not an input.
  const gbdt::Model model = gbdt::fit(context, train, train["dep_delayed_15min"]);
  for (const lockstep::Field& input : model.schema.inputs) {
    if (input.categorical) std::cout << input.name << ": " << input.levels.size() << " categories\n";
  }

  const lockstep::Predictor predictor(model);
  const std::array<lockstep::Cell, 8> flight{"c-12", "c-22", "c-5", 1930, "AA", "ORD", "LGA", 733};
  std::array<double, 1> late{};
  predictor.predict(flight, late);
  std::cout << "P(late) from Chicago to New York, on the Friday evening before Christmas: " << late[0]
            << '\n';

  return example::reaches(gbdt::evaluate(context, model, {test, test["dep_delayed_15min"]}, {"auc"})[0],
                          0.72);
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, predict_delays); }
