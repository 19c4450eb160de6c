// A GRU that classifies or regresses on texts and other sequences. docs/gru.md is the guide.
#pragma once

#include "lockstep/context.hpp"
#include "lockstep/gru/exchange.hpp"
#include "lockstep/gru/inputs.hpp"

namespace lockstep::gru {

/// What a fit may take besides its inputs, labels and options.
struct FitExtras {
  const text::WordVectors* vectors = nullptr;  ///< Without them, vectors are learned from nothing.
  Values weights{};                            ///< Finite and not negative.
  std::optional<Dataset> validation{};         ///< Scored after each epoch, instead of held-out rows.
  /// Trains on from a copy of this model, whose words, classes, sizes and pooling hold. The optimiser starts
  /// anew.
  const Model* start = nullptr;
  /// First weights, which settle the sizes. What they lack is made as usual.
  const StateDict* first_weights = nullptr;
  ProgressCallback on_progress{};  ///< Also called within a long epoch, with no scores.
};

LOCKSTEP_API Model fit(Context& context, const Inputs& x, const Values& y, const Options& options = {},
                       const FitExtras& extras = {});

enum class Output {
  response,  ///< The value, the positive class's probability, or a probability for each class.
  margin,    ///< Before the sigmoid or softmax.
  pooled,    ///< What the output layer reads: directions * hidden numbers.
};

/// Returns a row for each row of x, which the other rows do not affect.
LOCKSTEP_API Matrix<double> predict(Context& context, const Model& model, const Inputs& x,
                                    Output output = Output::response);

/// Any of "rmse", "logloss", "auc" and "accuracy"; by default, those that suit the model.
LOCKSTEP_API std::vector<Score> evaluate(Context& context, const Model& model, const Dataset& data,
                                         const std::vector<std::string>& metrics = {});

/// How much of x the model can read.
LOCKSTEP_API text::Coverage coverage(const Model& model, const Inputs& x);

/// Gives predict's results with the weights kept on the backend, for many small calls. The context and the
/// model must outlive it, and stay as they are.
class LOCKSTEP_API Scorer {
 public:
  /// It works on at most `batch` rows at a time. 0 suits the backend.
  Scorer(Context& context, const Model& model, Index batch = 0);
  Scorer(Context& context, const Model&& model, Index batch = 0) = delete;
  Scorer(Scorer&&) noexcept;
  Scorer& operator=(Scorer&&) noexcept;
  ~Scorer();

  Matrix<double> operator()(const Inputs& x, Output output = Output::response);

 private:
  class State;
  std::unique_ptr<State> state_;
};

struct Gradient {
  double loss =
      0;  ///< The weighted mean of the cross-entropy, or of the squared error in the network's units.
  Weights<double> weights;
};

/// The loss of all the rows as one batch, without dropout, and its slope in every weight.
LOCKSTEP_API Gradient gradient(Context& context, const Model& model, const Dataset& data);

}  // namespace lockstep::gru
