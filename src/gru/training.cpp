#include "gru/training.hpp"

#include <algorithm>

#include "core/context.hpp"
#include "gru/backpropagation.hpp"
#include "gru/validation.hpp"
#include "gru/vectors.hpp"
#include "ops/nn.hpp"
#include "optim/descent.hpp"

namespace lockstep::gru {
namespace {

// Short enough for cancelling to feel prompt.
constexpr double seconds_between_calls = 0.1;

ops::Pace pace_of(const Options& options, Index rows) {
  const bool falls = options.schedule == RateSchedule::step;
  const Index steps = ops::divide_up(rows, options.batch) * (falls ? options.step_epochs : options.epochs);
  return {
      options.optimiser, {options.schedule, options.learning_rate, steps, falls ? options.step_factor : 0},
      options.momentum,  options.beta2,
      options.epsilon,   options.weight_decay,
      options.clip_norm, options.clip_value};
}

template <class T>
bool all_finite(std::span<const T> values) {
  return std::ranges::all_of(values,
                             [](T value) { return std::abs(value) <= std::numeric_limits<float>::max(); });
}

template <class T>
class Trainer {
 public:
  Trainer(Runtime& runtime, Model& model, Examples& data, std::span<const Index> rows,
          const ProgressReporter& progress)
      : runtime_(runtime),
        model_(model),
        options_(model.options),
        data_(data),
        rows_(rows),
        progress_(progress),
        arena_(runtime),
        feeder_(runtime, options_.tune_vectors ? model.weights.vectors.rows() : 0),
        network_(runtime, model),
        vectors_(data.series != nullptr
                     ? read_steps<T>(runtime, *data.series, model.input_scaling, data.corpus)
                     : upload_vectors<T>(runtime, model.weights.vectors)),
        pass_(network_, options_, vectors_.data(), data.labels),
        descent_(runtime, pace_of(options_, std::ssize(rows)),
                 {network_.parameters().data(), network_.parameters().size()},
                 {vectors_.data(), options_.tune_vectors ? vectors_.size() : 0},
                 network_.layout().cell(0, 0).input.inputs) {}

  void validate_on(Examples& held_out) {
    const T* vectors =
        held_out.series == nullptr
            ? vectors_.data()
            : arena_.keep(read_steps<T>(runtime_, *held_out.series, model_.input_scaling, held_out.corpus));
    validation_.emplace(network_, model_, held_out.corpus, vectors, held_out.labels);
  }

  StopReason run_epochs(bool is_trained) {
    FitReport& report = model_.report;
    const bool stops_early = validation_ && options_.early_stopping > 0;
    if (!progress_.continues(0)) return StopReason::cancelled;
    if (stops_early && is_trained) {
      validation_->review(0);
      keep_as_best();
    }
    for (Index epoch = 1; epoch <= options_.epochs; ++epoch) {
      if (!run_epoch(epoch)) return StopReason::cancelled;
      const double loss = pass_.summed_loss() / static_cast<double>(rows_.size());
      if (!std::isfinite(loss)) return give_up(epoch);
      std::vector<Score> scores = validation_ ? validation_->review(epoch) : std::vector<Score>{};
      scores.insert(scores.begin(), {"train.loss", loss});
      record_scores(report.history, scores);
      report.steps = epoch;
      model_.best_epoch = stops_early ? validation_->best_epoch() : epoch;
      if (stops_early && model_.best_epoch == epoch) keep_as_best();
      if (!progress_.continues(epoch, scores)) return StopReason::cancelled;
      if (stops_early && epoch - model_.best_epoch >= options_.early_stopping)
        return StopReason::early_stopping;
    }
    return StopReason::completed;
  }

  void read_weights() {
    const std::vector<T> parameters = (has_best() ? best_parameters_ : network_.parameters()).to_host();
    network_.layout().unpack(parameters, model_.weights);
    if (options_.tune_vectors)
      download_vectors(has_best() ? best_vectors_ : vectors_, model_.weights.vectors);
    if (!all_finite<T>(parameters) || (options_.tune_vectors && !all_finite(model_.weights.vectors.values())))
      fail(ErrorCode::invalid_argument, divergence(model_.report.steps));
  }

 private:
  /// False if the caller cancels.
  bool run_epoch(Index epoch) {
    const Plan plan = plan_epoch(data_.corpus, rows_, options_, epoch);
    pass_.reserve(plan.room());
    double called = progress_.seconds();
    return feeder_.feed(data_.corpus, plan, [&](const Batch& batch) {
      pass_.run(batch, step_++);
      descent_.step(pass_.gradient(), batch.uses.words, batch.uses.count);
      if (progress_.seconds() < called + seconds_between_calls) return true;
      called = progress_.seconds();
      return progress_.continues(epoch - 1);
    });
  }

  [[nodiscard]] bool has_best() const { return best_parameters_.size() > 0; }

  void keep_as_best() {
    const auto copy = [&](const Array<T>& from, Array<T>& to) {
      if (to.size() == 0) to = runtime_.allocate<T>(from.size());
      runtime_.run(ops::CopyWeights<T>{from.data(), to.data(), from.size()});
    };
    copy(network_.parameters(), best_parameters_);
    if (options_.tune_vectors) copy(vectors_, best_vectors_);
  }

  static std::string divergence(Index epoch) {
    return concat("training diverged in epoch ", epoch, "; lower the option 'learning_rate' or 'clip_norm'");
  }

  StopReason give_up(Index epoch) {
    if (!has_best()) fail(ErrorCode::invalid_argument, divergence(epoch));
    model_.report.warnings.push_back(divergence(epoch));
    return StopReason::stalled;
  }

  Runtime& runtime_;
  Model& model_;
  const Options& options_;
  const Examples& data_;
  std::span<const Index> rows_;
  const ProgressReporter& progress_;
  Arena arena_;
  Feeder feeder_;
  Network<T> network_;
  Array<T> vectors_;
  Backpropagation<T> pass_;
  optim::Descent<T> descent_;

  std::optional<Validation<T>> validation_;
  Array<T> best_parameters_;
  Array<T> best_vectors_;
  Index step_ = 0;
};

}  // namespace

template <class T>
void train(Runtime& runtime, Model& model, Examples data, std::span<const Index> rows,
           std::optional<Examples> held_out, bool is_trained, const ProgressReporter& progress) {
  data.labels.normalise(rows, model.target_scaling);
  Trainer<T> trainer(runtime, model, data, rows, progress);
  if (held_out) api_call("the validation rows", [&] { trainer.validate_on(*held_out); });
  runtime.backend().attend([&] { model.report.stop_reason = trainer.run_epochs(is_trained); });
  trainer.read_weights();
}

template void train<float>(Runtime&, Model&, Examples, std::span<const Index>, std::optional<Examples>, bool,
                           const ProgressReporter&);
template void train<double>(Runtime&, Model&, Examples, std::span<const Index>, std::optional<Examples>, bool,
                            const ProgressReporter&);

}  // namespace lockstep::gru
