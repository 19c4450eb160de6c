#include "gru/timing.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>

#include "core/text.hpp"
#include "files.hpp"
#include "gru/samples.hpp"
#include "lockstep/gru.hpp"
#include "measure.hpp"

namespace lockstep::bench {
namespace {

constexpr Index words = 100'000;
constexpr int timed_epochs = 3;

/// Enough that an epoch's own costs vanish, from a rough idea of the device's speed.
Index rows_for(const GruCase& task, const Settings& settings, const Context& context) {
  const gru::Options& options = task.options;
  const auto tokens =
      static_cast<double>(std::accumulate(task.lengths.begin(), task.lengths.end(), Index{0}));
  const double operations = 18 * tokens * options.hidden * (options.hidden + options.dimension) *
                            options.layers * (options.bidirectional ? 2 : 1);
  const auto longest = static_cast<double>(task.lengths.front());
  const double repeats = gpu_of(context)
                             ? 0.05 / (operations / 5e13 + longest * (1e-6 + 1e-8 * options.hidden))
                             : 0.2 / (operations / 1e11);
  return std::max<Index>(std::llround(repeats * settings.scale), task.lengths.size() == 1 ? 2 : 1) *
         std::ssize(task.lengths);
}

/// For bench/peers/time_gru.py.
void export_case(const Settings& settings, std::string_view verb, const GruCase& task, gru::Options options,
                 const Context& context, double seconds) {
  if (settings.export_folder.empty()) return;
  std::string text =
      step_sections({context.device(), settings.context.threads, seconds}, {words, options.dimension},
                    workloads::Precision::float32, Layout::row_major);
  text += concat("verb = ", verb, "\nlengths =");
  for (const Index length : task.lengths) text += concat(" ", length);
  write_file(settings.export_folder / "gru" / concat(verb, "-", task.name, ".ini"),
             text + "\n\n" + options_section(options.fields()));
}

gru::Model untrained_model(const Settings& settings, const gru::Inputs& x, const std::vector<double>& labels,
                           gru::Options options, const text::WordVectors& vectors) {
  Context context(settings.context);
  options.epochs = 0;
  return gru::fit(context, x, labels, options, {.vectors = &vectors});
}

/// The time of one of many calls, after one that loads the kernels.
double call_seconds(const std::function<void()>& call) {
  call();
  const auto calls = static_cast<int>(std::clamp(0.01 / least_seconds(call), 1.0, 100.0));
  return least_seconds([&] {
           for (int i = 0; i < calls; ++i) call();
         }) /
         calls;
}

void time_scorer(benchmark::State& state, const Settings& settings, const GruCase& task, bool one_batch) {
  const gru::Options options = with_options(task.options, settings);
  const RandomIds pair(task.lengths, 2, words);
  const gru::Model model = untrained_model(settings, pair.view(), pair.labels, options,
                                           text::WordVectors(random_vectors(words, options.dimension)));
  Context context(settings.context);
  const Index rows = one_batch ? options.batch : rows_for(task, settings, context);
  const RandomIds data(task.lengths, rows, words);
  gru::predict(context, model, pair.view());  // starts the device
  const auto start = std::chrono::steady_clock::now();
  gru::Scorer scorer(context, model, options.batch);
  scorer(pair.view());
  const std::chrono::duration<double, std::milli> setup = std::chrono::steady_clock::now() - start;
  const double seconds =
      call_seconds([&] { scorer(data.view()); }) * options.batch / static_cast<double>(rows);
  report(state, context, seconds);
  report_peak_memory(state, context);
  state.counters["setup_ms"] = setup.count();
  export_case(settings, one_batch ? "call" : "score", task, options, context, seconds);
}

void time_text(benchmark::State& state, const Settings& settings, bool by_scorer) {
  constexpr Index typical_tokens = 86;
  const gru::Options options = with_options(review_options(), settings);
  const RandomReviews reviews(1000, options.dimension);
  const gru::Model model = untrained_model(settings, reviews.texts, reviews.labels, options, reviews.vectors);
  const std::vector<std::string> typical{*std::ranges::min_element(
      reviews.texts, {},
      [](const std::string& text) { return std::abs(std::ranges::count(text, ' ') - typical_tokens); })};
  Context context(settings.context);
  std::optional<gru::Scorer> scorer;
  if (by_scorer) scorer.emplace(context, model);
  report(state, context,
         call_seconds([&] { scorer ? (*scorer)(typical) : gru::predict(context, model, typical); }));
}

}  // namespace

void time_gru_step(benchmark::State& state, const Settings& settings, const GruCase& task) {
  gru::Options options = with_options(task.options, settings);
  options.epochs = 1 + timed_epochs;
  Context context(settings.context);
  const RandomIds data(task.lengths, rows_for(task, settings, context), words);
  const text::WordVectors vectors(random_vectors(words, options.dimension));
  std::vector<double> epoch_ends;
  const auto note = [&](const Progress& progress) {
    if (!progress.scores.empty()) epoch_ends.push_back(progress.seconds);
    return true;
  };
  double epoch = HUGE_VAL;
  double setup = 0;
  least_seconds([&] {
    epoch_ends.clear();
    gru::fit(context, data.view(), data.labels, options, {.vectors = &vectors, .on_progress = note});
    for (std::size_t i = 1; i < epoch_ends.size(); ++i)
      epoch = std::min(epoch, epoch_ends[i] - epoch_ends[i - 1]);
    setup = epoch_ends.at(0) - epoch;
  });
  const double steps = static_cast<double>(data.labels.size()) / options.batch;
  report(state, context, epoch / steps);
  report_peak_memory(state, context);
  state.counters["setup_ms"] = 1e3 * setup;
  state.counters["epoch_steps"] = steps;
  export_case(settings, "step", task, options, context, epoch / steps);
}

void time_gru_score(benchmark::State& state, const Settings& settings, const GruCase& task) {
  time_scorer(state, settings, task, false);
}

void time_gru_call(benchmark::State& state, const Settings& settings, const GruCase& task) {
  time_scorer(state, settings, task, true);
}

void time_gru_reviews(benchmark::State& state, const Settings& settings) {
  const gru::Options options = with_options(review_options(), settings);
  Context context(settings.context);
  const auto fit = [&](const RandomReviews& reviews) {
    gru::fit(context, reviews.texts, reviews.labels, options, {.vectors = &reviews.vectors});
  };
  fit(RandomReviews(2, options.dimension));
  const RandomReviews reviews(scaled(5000, settings), options.dimension);
  report(state, context, least_seconds([&] { fit(reviews); }));
  report_peak_memory(state, context);
  state.counters["tokens"] = static_cast<double>(reviews.tokens);
}

void time_gru_text_by_scorer(benchmark::State& state, const Settings& settings) {
  time_text(state, settings, true);
}

void time_gru_text_by_predict(benchmark::State& state, const Settings& settings) {
  time_text(state, settings, false);
}

void time_vector_file(benchmark::State& state, const Settings& settings) {
  const GloveFile file(scaled(400'000, settings), 100);
  const double seconds =
      least_seconds([&] { benchmark::DoNotOptimize(text::WordVectors(file.path()).read_all()); });
  while (state.KeepRunning()) state.SetIterationTime(seconds);
  state.counters["open_ms"] =
      1e3 * least_seconds([&] { benchmark::DoNotOptimize(text::WordVectors(file.path()).size()); });
  state.counters["file_MB"] = static_cast<double>(std::filesystem::file_size(file.path())) / 1e6;
}

}  // namespace lockstep::bench
