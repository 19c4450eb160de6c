#pragma once

#include "lockstep/options.hpp"
#include "lockstep/text.hpp"
#include "lockstep/training.hpp"

namespace lockstep::gru {

enum class Unknown { skip, zero, mean };
enum class Pooling { last, mean, max };
enum class Objective { automatic, classification, regression };
enum class Monitor { loss, auc, accuracy };

inline constexpr int most_hidden = 8192;
inline constexpr int most_layers = 16;
inline constexpr int most_dimensions = 16384;
inline constexpr int most_words = 1 << 25;

/// fields() explains each member.
struct Options {
  std::vector<ColumnId> text{};
  text::Splitting splitting = text::Splitting::words;
  Unknown unknown = Unknown::skip;
  int max_tokens = 0;
  int spare_words = 50000;
  bool tune_vectors = true;
  int dimension = 64;
  int min_count = 2;
  int hidden = 64;
  int layers = 1;
  bool bidirectional = false;
  Pooling pooling = Pooling::max;
  double dropout = 0;
  double input_dropout = -1;
  Objective objective = Objective::automatic;
  std::vector<double> class_weights{};
  bool balance = false;
  int epochs = 30;
  int batch = 32;
  bool shuffle = true;
  int bucket = 16;
  Optimiser optimiser = Optimiser::adam;
  double learning_rate = 0.004;
  double momentum = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  double weight_decay = 0;
  RateSchedule schedule = RateSchedule::constant;
  int step_epochs = 10;
  double step_factor = 0.1;
  double clip_norm = 1;
  double clip_value = 0;
  double holdout = 0.1;
  int early_stopping = 5;
  Monitor monitor = Monitor::loss;
  Precision precision = Precision::fast;
  std::uint64_t seed = 0;

  std::vector<Option> fields() {
    std::vector<Option> all = reading_fields();
    for (const std::vector<Option>& more : {network_fields(), training_fields()})
      all.insert(all.end(), more.begin(), more.end());
    return all;
  }

 private:
  // clang-format off
  std::vector<Option> reading_fields() {
    return {
        {"text", &text, {},
         "The columns of a table to read, one after another. By default, its one column of free text."},
        {"splitting", Choice(&splitting, {"words", "spaces", "characters"}), {},
         "Where text is cut into tokens: as in GloVe's vocabulary, at white space alone, or at each character."},
        {"unknown", Choice(&unknown, {"skip", "zero", "mean"}), {},
         "A token that has no vector is left out, or reads as zeros or as the mean vector."},
        {"max_tokens", &max_tokens, {0, 1e9},
         "Read no more than this many of a sequence's first steps. 0 reads them all."},
        {"spare_words", &spare_words, {0, most_words},
         "Besides the words of the data, the model keeps this many from the top of the given vectors, for new texts."},
        {"tune_vectors", &tune_vectors, {},
         "Train the given vectors too; false freezes them. Where none are given, they are always learned."},
        {"dimension", &dimension, {1, most_dimensions},
         "The length of vectors that are learned from nothing."},
        {"min_count", &min_count, {1, 1e9},
         "A word gets a vector that is learned from nothing if the training rows have it this often."},
    };
  }

  std::vector<Option> network_fields() {
    return {
        {"hidden", &hidden, {1, most_hidden},
         "Units in each layer and direction."},
        {"layers", &layers, {1, most_layers},
         "Stacked layers."},
        {"bidirectional", &bidirectional, {},
         "Each layer also reads the sequence backward."},
        {"pooling", Choice(&pooling, {"last", "mean", "max"}), {},
         "What the output layer reads: the last state, or each unit's mean or greatest over the steps."},
        {"dropout", &dropout, {0, 0.99},
         "The share of values that training zeroes between layers, and after pooling."},
        {"input_dropout", &input_dropout, {-1, 0.99},
         "The same for the first layer's inputs. Below 0, it is 0.3 for word vectors and 0 for a series."},
        {"objective", Choice(&objective, {"automatic", "classification", "regression"}), {},
         "Cross-entropy or squared error. By default a text or two-valued target classifies."},
        {"precision", Choice(&precision, {"fast", "float32", "float64"}), {},
         "fast lets a GPU multiply operands of ten mantissa bits, and is float32 on a CPU."},
    };
  }

  std::vector<Option> training_fields() {
    return {
        {"class_weights", &class_weights, {0, 1e9},
         "A weight for each class, in ascending order of label."},
        {"balance", &balance, {},
         "Give each class the same total weight, before class_weights."},
        {"epochs", &epochs, {0, 1e6},
         "The most passes over the training rows."},
        {"batch", &batch, {1, 65536},
         "Rows in each step."},
        {"shuffle", &shuffle, {},
         "Draw new batches for each epoch. false takes the rows in their order."},
        {"bucket", &bucket, {1, 1e6},
         "This many shuffled batches share out their rows by length, since a step lasts as long as its longest row."},
        {"optimiser", Choice(&optimiser, {"adam", "sgd"}), {},
         "Adam, or gradient descent with momentum."},
        {"learning_rate", &learning_rate, {0, 1e3, true},
         "The rate at the start."},
        {"momentum", &momentum, {0, 0.999999},
         "SGD's momentum, and Adam's beta1."},
        {"beta2", &beta2, {0, 0.999999},
         "How slowly Adam forgets squared gradients."},
        {"epsilon", &epsilon, {1e-18, 1},
         "Added to the root of Adam's mean square."},
        {"weight_decay", &weight_decay, {0, 1e3},
         "Each step shrinks the weights, but not the word vectors, by this times the rate, as in AdamW."},
        {"schedule", Choice(&schedule, {"constant", "step", "cosine"}), {},
         "How the rate falls: not at all, by step_factor every step_epochs, or along a cosine to 0 over all epochs."},
        {"step_epochs", &step_epochs, {1, 1e6},
         "See schedule."},
        {"step_factor", &step_factor, {0, 1, true},
         "See schedule."},
        {"clip_norm", &clip_norm, {0, 1e30},
         "Scale the whole gradient down to this norm. 0 never does."},
        {"clip_value", &clip_value, {0, 1e30},
         "Then limit each of its values to this size. 0 never does."},
        {"holdout", &holdout, {0, 0.5},
         "The share of rows that early stopping keeps back, where no validation set is given."},
        {"early_stopping", &early_stopping, {0, 1e6},
         "Stop after this many epochs without a better held-out score, and keep the best epoch. 0 trains on all rows and keeps the last."},
        {"monitor", Choice(&monitor, {"loss", "auc", "accuracy"}), {},
         "The score that early stopping follows."},
        {"seed", &seed, {},
         "Keys the first weights, the held-out rows, the batches and dropout."},
    };
  }
  // clang-format on
};

}  // namespace lockstep::gru
