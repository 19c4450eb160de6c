// A GRU's outputs, gradients and steps against PyTorch's, and its gradients against finite differences.
#include <cstring>
#include <nlohmann/json.hpp>

#include "support/devices.hpp"
#include "support/gru_samples.hpp"
#include "support/scratch_folder.hpp"

namespace lockstep::test {
namespace {

using nlohmann::json;

LOCKSTEP_DEVICE_SUITE(GruPyTorch);
LOCKSTEP_DEVICE_SUITE(GruGradient);

/// support/gru_pytorch.safetensors, which support/gru_pytorch.py writes.
constexpr unsigned char fixture[] = {
#include "gru_pytorch.inc"
};

template <class T>
std::vector<T> fixture_values(std::size_t first, std::size_t end) {
  std::vector<T> values((end - first) / sizeof(T));
  std::memcpy(values.data(), fixture + first, end - first);
  return values;
}

/// One of the fixture's networks, with its rows and PyTorch's results.
class Recorded {
 public:
  static std::vector<Recorded> all() {
    const std::size_t data = 8 + fixture_values<std::uint64_t>(0, 8)[0];
    const json header = json::parse(fixture + 8, fixture + data);
    const json cases = json::parse(header.at("__metadata__").at("cases").get<std::string>());
    std::vector<Recorded> networks;
    for (const json& network : cases.at("networks"))
      networks.emplace_back(header, data, network, cases.at("plain"));
    EXPECT_EQ(networks.size(), 6U);
    return networks;
  }

  Recorded(json header, std::size_t data, const json& network, const json& plain)
      : name(network.at("name")), header_(std::move(header)), data_(data), classes_(network.at("classes")) {
    const ScratchFolder folder;
    const std::vector<char> file = get<char>("state_dict");
    folder.write("state.safetensors", {file.begin(), file.end()});
    state = gru::read_state_dict(folder.path() / "state.safetensors");
    options_ = plain_gru(1);
    options_.objective = classes_ > 0 ? gru::Objective::classification : gru::Objective::regression;
    set_option(options_.fields(), "pooling", network.at("pooling").get<std::string>());
    for (const json& fit : network.at("fits")) {
      gru::Options& options = fits.emplace_back(fit.dump(), options_).second;
      for (const json& changes : {plain, fit}) {
        for (const auto& [option, value] : changes.items())
          set_option(options.fields(), option, value.is_string() ? value.get<std::string>() : value.dump());
      }
    }
    offsets_ = get<Index>("offsets");
    y_ = get("y");
    if (network.at("weighted")) weights_ = get("weights");
    if (network.at("series")) steps_ = get<float>("x");
    if (!network.at("series")) ids_ = get<std::int32_t>("x");
  }

  template <class T = double>
  [[nodiscard]] std::vector<T> get(const std::string& tensor) const {
    const std::vector<std::size_t> place = header_.at(name + "." + tensor).at("data_offsets");
    return fixture_values<T>(data_ + place[0], data_ + place[1]);
  }

  [[nodiscard]] gru::Model model(Precision precision) const {
    gru::Options options = options_;
    options.precision = precision;
    return gru::make_model(state, class_labels(classes_), options);
  }

  [[nodiscard]] gru::Dataset rows() const {
    const Index steps = offsets_.back();
    return {ids_.empty() ? gru::Inputs(gru::Series{
                               offsets_, row_major(steps_.data(), steps, std::ssize(steps_) / steps)})
                         : gru::Inputs(gru::TokenIds{offsets_, ids_}),
            y_, weights_.empty() ? Values() : Values(weights_)};
  }

  std::string name;
  gru::StateDict state;
  std::vector<std::pair<std::string, gru::Options>> fits;

 private:
  json header_;
  std::size_t data_;
  int classes_;
  gru::Options options_;
  std::vector<Index> offsets_;
  std::vector<std::int32_t> ids_;
  std::vector<float> steps_;
  std::vector<double> y_;
  std::vector<double> weights_;
};

TEST_P(GruPyTorch, OutputsAndGradientsAreEqual) {
  for (const Recorded& recorded : Recorded::all()) {
    for (const GruTolerance& tolerance : gru_tolerances(context())) {
      SCOPED_TRACE(recorded.name + " in " + tolerance.name);
      const gru::Model model = recorded.model(tolerance.precision);
      const gru::Dataset rows = recorded.rows();
      const Matrix<double> pooled = gru::predict(context(), model, rows.x, gru::Output::pooled);
      const Matrix<double> margins = gru::predict(context(), model, rows.x, gru::Output::margin);
      EXPECT_LT(error_in_norm(pooled.values(), recorded.get("pooled")), tolerance.of_pass);
      EXPECT_LT(error_in_norm(margins.values(), recorded.get("margins")), tolerance.of_pass);

      const gru::Gradient gradient = gru::gradient(context(), model, rows);
      EXPECT_NEAR(gradient.loss / recorded.get("loss")[0], 1, tolerance.of_pass);
      const std::vector<double> expected = recorded.get("gradient");
      ASSERT_EQ(flat(gradient.weights).size(), expected.size());
      std::span<const double> rest = expected;
      for (const auto& [name, part] : parts_of(gradient.weights)) {
        // The rows' slopes may cancel in one part, but their errors do not.
        EXPECT_LT(error_in_norm(part->values(), rest.first(part->values().size())), 4 * tolerance.of_pass)
            << name;
        rest = rest.subspan(part->values().size());
      }
    }
  }
}

TEST_P(GruPyTorch, TenStepsOfEachOptimiserFollowIt) {
  for (const Recorded& recorded : Recorded::all()) {
    const std::vector<float> trained = recorded.get<float>("trained");
    const gru::Dataset rows = recorded.rows();
    for (const GruTolerance& tolerance : gru_tolerances(context())) {
      const gru::Model start = recorded.model(tolerance.precision);
      const std::vector<double> first = flat(start.weights);
      ASSERT_EQ(trained.size(), first.size() * recorded.fits.size());
      const float* next = trained.data();
      for (auto [name, options] : recorded.fits) {
        SCOPED_TRACE(recorded.name + name + " in " + tolerance.name);
        options.precision = tolerance.precision;
        const auto expected = vector_of(std::ssize(first), [&](Index i) { return *next++ - first[i]; });
        const gru::Model model =
            gru::fit(context(), rows.x, rows.y, options, {.weights = rows.weights, .start = &start});
        EXPECT_LT(error_in_norm(change_of(start, model), expected), tolerance.of_fit);
        const gru::FitExtras from_file{.weights = rows.weights, .first_weights = &recorded.state};
        EXPECT_TRUE(gru::fit(context(), rows.x, rows.y, options, from_file).weights == model.weights);
      }
    }
  }
}

/// For each matrix, the loss's change along a random direction against what the gradient foretells.
void expect_finite_differences(Context& context, const gru::Model& model, const gru::Dataset& rows) {
  const gru::Gradient gradient = gru::gradient(context, model, rows);
  const auto slopes = parts_of(gradient.weights);
  Random random;
  for (std::size_t part = 0; part < slopes.size(); ++part) {
    gru::Model above = model;
    gru::Model below = model;
    Matrix<float>& high = *parts_of(above.weights)[part].second;
    Matrix<float>& low = *parts_of(below.weights)[part].second;
    const std::span<const double> slope = slopes[part].second->values();
    ASSERT_EQ(slope.size(), high.values().size()) << slopes[part].first;
    if (slope.empty()) continue;
    double foretold = 0;
    double squares = 0;
    for (std::size_t i = 0; i < slope.size(); ++i) {
      // A power of two, so that nearly all the floats that are stored lie evenly about the weight.
      const float step = random.below(2) == 0 ? 0x1p-20F : -0x1p-20F;
      const double term = slope[i] * (static_cast<double>(high.data()[i] += step) - (low.data()[i] -= step));
      foretold += term;
      squares += term * term;
    }
    const double found = gru::gradient(context, above, rows).loss - gru::gradient(context, below, rows).loss;
    EXPECT_GT(squares, 0) << slopes[part].first;
    EXPECT_NEAR(found, foretold, 1e-6 * std::sqrt(squares)) << slopes[part].first;
  }
}

TEST_P(GruGradient, MatchesFiniteDifferences) {
  using enum gru::Pooling;
  for (auto [options, classes, dimension, series] : {std::tuple{plain_gru(1), 2, 1, false},
                                                     {plain_gru(5, 3, true, max), 3, 3, false},
                                                     {plain_gru(17, 2, false, mean), 0, 33, true},
                                                     {plain_gru(7, 2, true, last), 33, 17, true},
                                                     {plain_gru(33, 1, true, mean), 2, 31, false},
                                                     {plain_gru(67, 1, false, max), 0, 5, false}}) {
    SCOPED_TRACE(options.hidden);
    options.precision = Precision::float64;
    const GruSample sample({4, 0, 1, 13, 2, 4}, classes, dimension);
    expect_finite_differences(context(), sample.model(options, series),
                              {series ? sample.series() : sample.tokens(), sample.y, sample.weights});
  }
}

// With one row of one step, a value that is dropped leaves a column of the next matrix as it was. The step
// must be that of a network without those columns, whose others are divided by the share that is kept.
TEST_P(GruGradient, WithDropoutIsThatOfTheThinnedNetwork) {
  gru::Options options = plain_gru(90, 2);
  options.precision = Precision::float64;
  const GruSample sample({1}, 0, 200);
  const gru::Model start = sample.model(options, true);
  options.dropout = 0.5;
  options.input_dropout = 0.2;
  options.optimiser = Optimiser::sgd;
  options.learning_rate = 1;
  options.epochs = 1;
  gru::Model stepped = gru::fit(context(), sample.series(), sample.y, options, {.start = &start});

  const auto masked = [](auto& weights) {
    return std::array{&weights.cells[0].input, &weights.cells[1].input, &weights.output};
  };
  std::array<std::vector<double>, 3> masks;
  const auto apply_masks = [&](auto& weights) {
    for (int k = 0; k < 3; ++k) {
      auto& matrix = *masked(weights)[k];
      for (Index i = 0; i < std::ssize(matrix.values()); ++i)
        matrix.data()[i] *= masks[k][i % matrix.columns()];
    }
  };
  for (int k = 0; k < 3; ++k) {
    const Matrix<float>& before = *masked(start.weights)[k];
    const double share = k == 0 ? options.input_dropout : options.dropout;
    masks[k].resize(before.columns());
    for (Index i = 0; i < std::ssize(before.values()); ++i) {
      if (masked(stepped.weights)[k]->data()[i] != before.data()[i])
        masks[k][i % before.columns()] = 1 / (1 - share);
    }
    EXPECT_NEAR(static_cast<double>(std::ranges::count(masks[k], 0)) / before.columns(), share, 0.17) << k;
  }
  EXPECT_NE(masks[1], masks[2]);
  gru::Model thinned = start;
  apply_masks(thinned.weights);
  gru::Gradient gradient = gru::gradient(context(), thinned, {sample.series(), sample.y});
  apply_masks(gradient.weights);
  EXPECT_LT(error_in_norm(change_of(stepped, start), flat(gradient.weights)), 1e-5);
}

}  // namespace
}  // namespace lockstep::test
