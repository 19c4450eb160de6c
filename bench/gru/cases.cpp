#include "gru/cases.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "gru/samples.hpp"

namespace lockstep::bench {
namespace {

gru::Options plain_options(int batch, int dimension, int hidden) {
  return {.tune_vectors = false,
          .dimension = dimension,
          .hidden = hidden,
          .pooling = gru::Pooling::last,
          .input_dropout = 0,
          .batch = batch,
          .shuffle = false,
          .learning_rate = 0.001,
          .clip_norm = 0,
          .early_stopping = 0};
}

GruCase even(int batch, int length, int dimension, int hidden) {
  return {concat("b", batch, "-l", length, "-", dimension, "to", hidden),
          plain_options(batch, dimension, hidden), std::vector<Index>(batch, length)};
}

/// Reviews' lengths, which so many batches share out in order.
GruCase mixed(int batch, int batches, int dimension, int hidden) {
  std::vector<Index> lengths = review_lengths(batch * batches);
  std::ranges::sort(lengths, std::greater{});
  return {concat("b", batch, batches == 1 ? "-mixed-" : "-bucketed-", dimension, "to", hidden),
          plain_options(batch, dimension, hidden), lengths};
}

template <class Change>
GruCase variant(GruCase task, std::string_view suffix, const Change& change) {
  task.name = concat(task.name, "-", suffix);
  change(task.options);
  return task;
}

}  // namespace

std::vector<GruCase> gru_scoring_cases() {
  return {even(1, 128, 100, 50),
          even(64, 128, 100, 50),
          even(128, 128, 100, 128),
          even(256, 128, 300, 256),
          even(64, 256, 300, 512),
          even(64, 128, 100, 37),
          even(64, 128, 100, 200),
          even(32, 64, 300, 1024),
          even(1, 128, 300, 256),
          even(1, 64, 300, 1024),
          variant(even(64, 128, 100, 128), "stacked-bidirectional",
                  [](gru::Options& options) {
                    options.layers = 2;
                    options.bidirectional = true;
                  }),
          variant(even(128, 128, 100, 128), "float32",
                  [](gru::Options& options) { options.precision = Precision::float32; }),
          variant(even(64, 256, 300, 512), "float32",
                  [](gru::Options& options) { options.precision = Precision::float32; })};
}

std::vector<GruCase> gru_step_cases() {
  const gru::Options usual;
  std::vector<GruCase> cases = gru_scoring_cases();
  cases.push_back(mixed(64, 1, 100, 128));
  cases.push_back(mixed(64, 4, 100, 128));
  cases.push_back(
      variant(even(64, 128, 100, 50), "tuned", [](gru::Options& options) { options.tune_vectors = true; }));
  cases.push_back(variant(mixed(usual.batch, 4, 100, usual.hidden), "defaults", [&](gru::Options& options) {
    options.tune_vectors = usual.tune_vectors;
    options.pooling = usual.pooling;
    options.input_dropout = usual.input_dropout;
    options.learning_rate = usual.learning_rate;
    options.clip_norm = usual.clip_norm;
  }));
  return cases;
}

gru::Options review_options() {
  gru::Options options = plain_options(1, 100, 50);
  options.epochs = 10;
  options.shuffle = true;
  return options;
}

}  // namespace lockstep::bench
