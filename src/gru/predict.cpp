#include <algorithm>

#include "data/metrics.hpp"
#include "gru/demand.hpp"
#include "gru/scoring.hpp"

namespace lockstep::gru {
namespace {

Demand demand_of(const Model& model, const Inputs& x, bool data_on_device) {
  check_model(model);
  return {forward_seconds(model.options, extent_of(x).steps), data_on_device};
}

/// A model on a backend. Unless it is `lasting`, it takes there only the vectors that one call reads.
template <class T>
class Resident {
 public:
  Resident(Runtime& runtime, const Model& model, bool lasting, Index batch = 0)
      : runtime_(runtime),
        model_(model),
        network_(runtime, model),
        scoring_(network_, model.target_scaling, batch) {
    if (!lasting || model.weights.vectors.rows() == 0) return;
    vectors_ = upload_vectors<T>(runtime, model.weights.vectors);
    scoring_.project_words(vectors_);
  }

  Array<double> score(const Inputs& x, Output output) {
    Corpus corpus = encode(model_, x, runtime_.traits().threads);
    Array<T> own;
    if (const Series* series = series_of(x)) {
      own = read_steps<T>(runtime_, *series, model_.input_scaling, corpus);
    } else if (vectors_.size() == 0) {
      own = upload_used_vectors<T>(runtime_, model_.weights.vectors, corpus);
      if (own.size() < std::ssize(corpus.ids) * network_.layout().inputs) scoring_.project_words(own);
    }
    Array<double> results = runtime_.allocate<double>(corpus.rows() * scoring_.columns(output));
    scoring_.run(corpus, (vectors_.size() > 0 ? vectors_ : own).data(), output, results.data());
    return results;
  }

  Matrix<double> predict(const Inputs& x, Output output) {
    const Array<double> values = score(x, output);
    Matrix<double> result(values.size() / scoring_.columns(output), scoring_.columns(output));
    if (values.size() > 0)
      runtime_.backend().download(result.data(), values.data(), values.size() * Index{sizeof(double)});
    return result;
  }

 private:
  Runtime& runtime_;
  const Model& model_;
  Network<T> network_;
  Scoring<T> scoring_;
  Array<T> vectors_;
};

std::vector<std::string> chosen_metrics(const Model& model, const std::vector<std::string>& asked) {
  const std::vector<std::string> known{"auc", "logloss", "accuracy", "rmse"};
  for (const std::string& name : asked) {
    if (std::ranges::count(known, name) == 0)
      fail(ErrorCode::invalid_argument, "there is no metric '", name, "'; there are ", join(known, ", "));
  }
  if (!asked.empty()) return asked;
  return model.schema.target.categorical ? std::vector(known.begin(), known.end() - 1)
                                         : std::vector{known.back()};
}

}  // namespace

Matrix<double> predict(Context& context, const Model& model, const Inputs& x, Output output) {
  return api_call("gru::predict", [&] {
    const ActiveRuntime runtime(context, demand_of(model, x, on_device(x)));
    return nn::in_precision(model.options.precision, [&]<class T>() {
      return Resident<T>(*runtime, model, false).predict(x, output);
    });
  });
}

std::vector<Score> evaluate(Context& context, const Model& model, const Dataset& data,
                            const std::vector<std::string>& metrics) {
  return api_call("gru::evaluate", [&] {
    const std::vector<std::string> names = chosen_metrics(model, metrics);
    const ActiveRuntime runtime(context, demand_of(model, data.x, on_device(data)));
    const Index rows = extent_of(data.x).rows;
    if (rows == 0) fail(ErrorCode::invalid_data, "the data has no rows");
    const TargetData targets(*runtime, model.schema.target, rows, data.y, data.weights);
    const Array<double> margins = nn::in_precision(model.options.precision, [&]<class T>() {
      return Resident<T>(*runtime, model, false).score(data.x, Output::margin);
    });
    Metrics scorer(*runtime, names,
                   {margins.data(), model.outputs(), 1, static_cast<int>(model.outputs()), link_of(model)},
                   targets);
    scorer.run();
    scorer.fetch();
    return scorer.scores();
  });
}

class Scorer::State {
 public:
  State(Context& context, const Model& model, Index batch) {
    check_model(model);
    if (batch < 0) fail(ErrorCode::invalid_argument, "the batch is ", batch, " rows");
    constexpr Index typical_steps = 100;
    const ActiveRuntime active(context,
                               {forward_seconds(model.options, std::max<Index>(batch, 1) * typical_steps)});
    runtime_ = &*active;
    nn::in_precision(model.options.precision, [&]<class T>() {
      resident_ = std::make_unique<Resident<T>>(*runtime_, model, true, batch);
    });
  }

  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    try {
      const ActiveRuntime active(*runtime_);
      resident_ = {};
    } catch (const Error&) {
      // A forked child cannot enter its parent's GPU, and has nothing of its own there.
    }
  }

  Matrix<double> predict(const Inputs& x, Output output) {
    if (on_device(x) && !runtime_->traits().is_gpu)
      fail(ErrorCode::invalid_argument, "the data is in GPU memory, but the scorer's device is ",
           runtime_->name());
    const ActiveRuntime active(*runtime_);
    return std::visit([&](const auto& resident) { return resident->predict(x, output); }, resident_);
  }

 private:
  Runtime* runtime_;
  std::variant<std::unique_ptr<Resident<float>>, std::unique_ptr<Resident<double>>> resident_;
};

Scorer::Scorer(Context& context, const Model& model, Index batch)
    : state_(api_call("gru::Scorer", [&] { return std::make_unique<State>(context, model, batch); })) {}
Scorer::Scorer(Scorer&&) noexcept = default;
Scorer& Scorer::operator=(Scorer&&) noexcept = default;
Scorer::~Scorer() = default;

Matrix<double> Scorer::operator()(const Inputs& x, Output output) {
  return api_call("gru::Scorer", [&] { return state_->predict(x, output); });
}

}  // namespace lockstep::gru
