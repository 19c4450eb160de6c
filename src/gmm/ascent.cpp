#include "gmm/ascent.hpp"

#include <chrono>

#include "core/text.hpp"

namespace lockstep::gmm {
namespace {

/// The host looks about this often, and at least once in each turn of the remembered scores.
constexpr std::chrono::milliseconds look_interval(10);
constexpr Index most_between_looks = ops::Status::remembered - 2;
/// Recording costs about as much as enqueuing this many iterations.
constexpr Index iterations_to_record = 16;

/// Takes the scores that are new. Returns how many iterations that makes.
Index read_scores(const ops::Status& status, Outcome& outcome) {
  if (status.stage == ops::Stage::failed) {
    fail(ErrorCode::invalid_data,
         "the log-likelihood is not finite: a row is too far from every component for a double to hold");
  }
  const Index before = std::ssize(outcome.history);
  for (Index i = before + 1; i < status.scored; ++i)
    outcome.history.push_back(status.scores[i % ops::Status::remembered]);
  if (status.scored > 0) outcome.score = status.scores[(status.scored - 1) % ops::Status::remembered];
  outcome.total_weight = status.weight;
  outcome.iterations = std::ssize(outcome.history);
  outcome.converged = status.stage == ops::Stage::converged;
  return outcome.iterations - before;
}

}  // namespace

void Watcher::advance(Index iterations, std::optional<double> score) {
  done_ = std::min(done_ + iterations, steps_);
  const std::vector<Score> scores = score ? std::vector<Score>{{score_name_, *score}} : std::vector<Score>{};
  cancelled_ = !reporter_.continues(done_, scores);
}

std::vector<Outcome> Ascent::run(const std::vector<Mixture>& starts, const Rules& rules, Watcher* watcher) {
  batch_.start(starts, cells_.least_tier(), rules);
  const int hard_until = rules.opening == Opening::hard ? 0 : -1;
  const Step iteration = [&] {
    passes_.run(batch_.view(), {},
                hard_until);  // each row's responsibilities, summed at once into statistics
    batch_.update(passes_.partial(), rules, passes_.has_centred());
  };
  Replay replay = replay_by_calling(iteration);
  Index called = 0;
  std::vector<Outcome> outcomes(starts.size());
  Batch::Look look;
  const std::vector<ops::Status>& statuses = look.statuses;
  Index left = rules.max_iterations + (rules.opening == Opening::none ? 1 : 2);
  for (Index burst = runtime_.traits().is_gpu ? 8 : 1;
       left > 0 && !(watcher != nullptr && watcher->cancelled() && !statuses.empty());) {
    const auto began = std::chrono::steady_clock::now();
    const Index count = std::min(burst, left);
    replay(count);
    // A run that proves long is recorded, while a GPU works on the burst.
    if (called <= iterations_to_record && called + count > iterations_to_record && left > count)
      replay = runtime_.record(iteration);
    called += count;
    look = batch_.look();
    burst = std::chrono::steady_clock::now() - began < look_interval ? std::min(2 * burst, most_between_looks)
                                                                     : std::max<Index>(burst / 2, 1);

    Index advanced = 0;
    bool needs_centred = false;
    left = 0;
    for (std::size_t member = 0; member < statuses.size(); ++member) {
      const ops::Status& status = statuses[member];
      advanced = std::max(advanced, read_scores(status, outcomes[member]));
      if (status.running()) left = std::max<Index>(left, rules.max_iterations + 1 - status.iteration);
      needs_centred |= status.running() && status.tier == ops::Tier::centred;
    }
    if (needs_centred && !passes_.has_centred()) {
      passes_.add_centred();
      replay = replay_by_calling(iteration);
      called = 0;
    }
    if (watcher != nullptr && advanced > 0)
      watcher->advance(advanced, outcomes.size() == 1 ? std::optional(outcomes[0].score) : std::nullopt);
  }

  std::vector<Mixture> mixtures = batch_.mixtures(std::move(look));
  for (std::size_t member = 0; member < starts.size(); ++member) {
    if (starts[member].empty()) continue;
    outcomes[member].mixture = std::move(mixtures[member]);
    normalise_weights(outcomes[member].mixture);
  }
  return outcomes;
}

}  // namespace lockstep::gmm
