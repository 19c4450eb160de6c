#include "gmm/search.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "gmm/merges.hpp"
#include "gmm/starts.hpp"

namespace lockstep::gmm {
namespace {

struct Kept {
  Outcome outcome;
  Index started = 0;  ///< The components that its start had.
  Index asked = 0;    ///< And that it should have had.
  std::vector<double> scores{};
};

/// Returns how many were empty.
Index drop_components(Mixture& mixture, double least_count, double least_weight) {
  const double heaviest = std::ranges::max_element(mixture, {}, &Component::weight)->weight;
  const auto empty = std::erase_if(mixture, [&](const Component& own) {
    return own.weight < heaviest && (own.weight == 0 || own.count < least_count);
  });
  std::erase_if(mixture, [&](const Component& own) { return own.weight < std::min(heaviest, least_weight); });
  normalise_weights(mixture);
  return static_cast<Index>(empty);
}

/// One notice for all that is degenerate, since one cause is usually behind it.
std::vector<std::string> warnings_for(const Job& job, const Model& model, const Kept& kept, Index emptied) {
  std::vector<std::string> notes;
  if (kept.started < kept.asked)
    notes.push_back(concat("only ", kept.started, " of the ", kept.asked,
                           " components had a distinct row to start from"));
  if (emptied > 0 && job.options.method == Method::em)
    notes.push_back(concat(emptied, " of the components emptied, and the model leaves them out"));
  if (!model.collapsed.empty()) {
    notes.push_back(
        concat("the variance floor holds up ", model.collapsed.size(), " of the model's ", model.components(),
               " components, whose rows repeat, are too few, or have a column that the others determine"));
  }
  std::vector<std::string> warnings;
  if (!notes.empty()) warnings.push_back(join(notes, "; "));
  if (model.report.stop_reason == StopReason::completed && job.options.tolerance > 0 &&
      job.options.max_iterations > 0)
    warnings.push_back(
        concat("the fit had not converged after max_iterations, which is ", job.options.max_iterations));
  return warnings;
}

std::vector<Model> finish(const Job& job, Ascent& ascent, const ops::Lifting& shape, std::vector<Kept> best) {
  std::vector<Model> models;
  std::vector<Mixture> unscored;
  for (Kept& kept : best) {
    Outcome& outcome = kept.outcome;
    Mixture& mixture = outcome.mixture;
    const Index empty =
        drop_components(mixture, job.overview.least_counts[models.size()], job.options.min_weight);
    if (shape.dims == 1 && job.given.empty()) std::ranges::stable_sort(mixture, {}, &Component::mean);
    const bool is_scored = job.options.method == Method::em &&
                           std::ssize(mixture) + empty == shape.components && !job.watcher.cancelled();
    unscored.push_back(is_scored ? Mixture{} : mixture);

    Model& model = models.emplace_back(
        Model{.options = job.options, .log_likelihood = outcome.score, .restart_scores = kept.scores});
    set_parameters(model, mixture);
    model.total_weight = outcome.total_weight;
    model.report = {job.watcher.cancelled() ? StopReason::cancelled
                    : outcome.converged     ? StopReason::converged
                                            : StopReason::completed,
                    job.cells.points.rows,
                    outcome.iterations,
                    {{job.watcher.score_name(), std::move(outcome.history)}},
                    {}};
    model.report.warnings = warnings_for(job, model, kept, empty - (shape.components - kept.started));
  }
  if (std::ranges::all_of(unscored, &Mixture::empty)) return models;
  const std::vector<Outcome> scored = ascent.run(unscored, {});
  for (std::size_t member = 0; member < models.size(); ++member) {
    if (!unscored[member].empty()) models[member].log_likelihood = scored[member].score;
  }
  return models;
}

}  // namespace

std::vector<Model> best_of_restarts(const Job& job, int components) {
  const Options& options = job.options;
  const bool variational = options.method == Method::variational;
  const Index fitting = job.given.empty() ? std::min<Index>(components, job.cells.points.rows) : components;
  const ops::Lifting shape = shape_of(job.cells.points.dims, fitting, options.covariance);
  const auto begin_kmeans = [&](int restart) {
    return KMeans(job.runtime, job.cells.points, shape.components, job.overview, options, restart);
  };
  // A GPU finds the first centres while the host prepares the ascent.
  std::optional<KMeans> first;
  if (job.given.empty()) first.emplace(begin_kmeans(0));
  Arena arena(job.runtime);
  Ascent ascent(job.runtime, job.cells, shape, job.overview.frame);
  Rules rules{
      .rule = variational ? ops::Rule::posterior : ops::Rule::likelihood,
      .covariance = options.covariance,
      .ridge = options.ridge,
      .prior = variational ? make_prior(arena, job.overview, options, shape.components) : ops::Prior{},
      .max_iterations = options.max_iterations,
      .tolerance = job.overview.tolerance};

  std::vector<Kept> best(job.cells.points.members);
  for (int restart = 0; restart < options.restarts && !job.watcher.cancelled(); ++restart) {
    const bool is_given = restart == 0 && !job.given.empty();
    // A posterior comes from responsibilities, and not from a given model's parameters.
    const Starts starts =
        is_given ? Starts{job.given, variational ? Opening::soft : Opening::none}
                 : (restart == 0 ? std::move(*first) : begin_kmeans(restart)).finish(job.cells, shape);
    rules.opening = starts.opening;
    std::vector<Outcome> outcomes = ascent.run(starts.mixtures, rules, &job.watcher);
    if (variational && options.merge && options.max_iterations > 0)
      merge_components(ascent, rules, job.overview.least_counts, job.watcher, outcomes);
    for (std::size_t member = 0; member < best.size(); ++member) {
      Kept& kept = best[member];
      kept.scores.push_back(outcomes[member].score);
      if (restart > 0 && outcomes[member].score <= kept.outcome.score) continue;
      kept.outcome = std::move(outcomes[member]);
      kept.started = std::ssize(starts.mixtures[member]);
      kept.asked = is_given ? kept.started : components;
    }
  }
  return finish(job, ascent, shape, std::move(best));
}

}  // namespace lockstep::gmm
