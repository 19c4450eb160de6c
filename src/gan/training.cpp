#include "gan/training.hpp"

#include <algorithm>
#include <cstring>

#include "core/text.hpp"
#include "gan/contest.hpp"
#include "gan/exclusions.hpp"
#include "nn/draws.hpp"
#include "optim/descent.hpp"

namespace lockstep::gan {
namespace {

constexpr Index steps_between_scores = 100;
// Short enough for cancelling to feel prompt.
constexpr double seconds_between_calls = 0.1;

ops::Pace pace_of(const Options& options) {
  return {.optimiser = Optimiser::adam,
          .rates = {RateSchedule::cosine, options.learning_rate, options.steps, 0.05},
          .momentum = 0.5,
          .beta2 = 0.99,
          .epsilon = 1e-8,
          .averaging = 0.997};
}

const std::uint16_t* upload_rows(Runtime& runtime, Arena& arena, const Tokens& tokens,
                                 std::span<const Index> rows) {
  auto* uploaded = arena.allocate<std::uint16_t>(std::ssize(rows) * tokens.columns());
  const Index row_bytes = tokens.columns() * Index{sizeof(std::uint16_t)};
  runtime.backend().upload(uploaded, std::ssize(rows), row_bytes,
                           [&](Index first, Index count, std::byte* out) {
                             for (Index i = 0; i < count; ++i)
                               std::memcpy(out + i * row_bytes, &tokens(rows[first + i]), row_bytes);
                           });
  return uploaded;
}

std::vector<Score> scores_of(const Losses& losses, Index step) {
  if (!std::isfinite(losses.critic + losses.penalty + losses.generator + losses.pairs))
    fail(ErrorCode::invalid_argument, "training diverged by step ", step,
         "; lower the option 'learning_rate'");
  return {{"critic", losses.critic},
          {"penalty", losses.penalty},
          {"generator", losses.generator},
          {"pairs", losses.pairs}};
}

}  // namespace

// The generator's weights keep the noise's variance, so that every column depends on it from the start;
// otherwise one that is nearly independent never comes to. The last bias gives each token its share.
void draw_networks(Model& model) {
  const Layout layout(model);
  Index drawn = 0;
  const auto draw = [&](const Layout::Shape& shape, double gain) {
    return nn::uniform_weights(shape.rows, shape.columns, gain / std::sqrt(shape.columns),
                               ops::draw(model.options.seed, ops::Purpose::first_weights, drawn++));
  };
  for (const Layout::Shape& shape : layout.generator_shapes()) model.generator.push_back(draw(shape, 2.4));
  for (const Layout::Shape& shape : layout.critic_shapes()) model.critic.push_back(draw(shape, 1));
  const std::vector<double> shares = by_token<double>(model, &ColumnCode::shares);
  for (int j = 0; j < layout.tokens(); ++j)
    model.generator.back()(j, layout.width) = static_cast<float>(ops::log(std::max(shares[j], 1e-12)));
  model.calibration.assign(layout.tokens(), 0);
}

template <class T>
void train(Runtime& runtime, Model& model, const Tokens& tokens, std::span<const Index> rows,
           const ProgressReporter& progress) {
  const Layout layout(model);
  const Index first = model.report.steps;
  Arena arena(runtime);
  T* parameters = arena.upload(layout.pack<T>(model));
  Index* counter = arena.upload(std::vector{first});
  const Hints hints = choose_hints(model, tokens, rows);
  Contest<T> contest(runtime, model, layout, parameters,
                     {upload_rows(runtime, arena, tokens, rows), std::ssize(rows), hints}, counter);
  model.hints = hints.tokens;
  model.exclusions = find_exclusions(layout, contest.pair_counts());
  optim::Descent<T> descent(runtime, pace_of(model.options), {parameters, layout.size});
  const auto descend = [&] { descent.replayable_step(contest.gradient(), counter, first); };
  const Replay take_steps = runtime.record([&] {
    contest.run();
    descend();
  });

  Index done = 0;
  bool continues = progress.continues(0);
  runtime.backend().attend([&] {
    for (Index paced = 1; continues && done < model.options.steps;) {
      const Index due =
          std::min<Index>(model.options.steps, (done / steps_between_scores + 1) * steps_between_scores);
      const Index count = std::min(paced, due - done);
      const double started = progress.seconds();
      take_steps(count - 1);
      contest.run();
      done += count;
      const std::vector<Score> scores = scores_of(contest.losses(), done);
      descend();
      paced = 1 + static_cast<Index>(static_cast<double>(count) * seconds_between_calls /
                                     (progress.seconds() - started + 1e-6));
      if (done == due) record_scores(model.report.history, scores);
      continues = progress.continues(done, scores);
    }
  });
  model.report.steps += done;
  model.report.stop_reason = continues ? StopReason::completed : StopReason::cancelled;
  layout.unpack_generator(runtime.download(descent.average(), layout.size), model);
  layout.unpack_critic(runtime.download(parameters, layout.size), model);
}

template void train<float>(Runtime&, Model&, const Tokens&, std::span<const Index>, const ProgressReporter&);
template void train<double>(Runtime&, Model&, const Tokens&, std::span<const Index>, const ProgressReporter&);

}  // namespace lockstep::gan
