#include "glm/family.hpp"

#include <algorithm>

#include "core/archive.hpp"
#include "core/options.hpp"

namespace lockstep::glm {
namespace {

/// The default first.
std::vector<Link> links_of(Family family) {
  using enum Link;
  if (family == Family::gaussian) return {identity, log, inverse};
  if (family == Family::binomial) return {logit, probit, cloglog, log};
  if (family == Family::multinomial) return {logit};
  return {log, identity, sqrt, inverse, inverse_squared};
}

bool suits(const Options& options) {
  const std::vector<Link> links = links_of(options.family);
  return std::ranges::find(links, options.link) != links.end();
}

std::string choice_text(Options& options, std::string_view name) {
  const std::vector<Option> fields = options.fields();
  return option_text(*std::ranges::find(fields, name, &Option::name));
}

bool are_proportions(const Levels& levels) {
  const auto within = [](const std::string& level) {
    return std::abs(parse_number<double>(level).value_or(2) - 0.5) <= 0.5;
  };
  return std::ranges::all_of(levels, within) && levels != Levels{"0", "1"};
}

}  // namespace

std::string family_name(Options options) { return choice_text(options, "family"); }
std::string link_name(Options options) { return choice_text(options, "link"); }

void settle_family(Runtime& runtime, const Values& y, Options& options, Field& target) {
  const bool may_classify = options.family == Family::automatic || options.family == Family::binomial;
  learn_target(runtime, y,
               options.family == Family::multinomial ? TargetKind::classes
               : may_classify                        ? TargetKind::automatic
                                                     : TargetKind::numbers,
               target);
  if (options.family == Family::automatic)
    options.family = !target.categorical        ? Family::gaussian
                     : target.levels.size() > 2 ? Family::multinomial
                                                : Family::binomial;
  else if (options.family == Family::binomial && target.levels.size() > 2)
    fail(ErrorCode::invalid_data, "the target has ", target.levels.size(),
         " classes, but the binomial family takes two; use multinomial");
  else if (options.family == Family::binomial && Source(y).text_column(0) == nullptr &&
           are_proportions(target.levels))
    target = {target.name, target.position, false, {}};

  if (options.link == Link::automatic) options.link = links_of(options.family)[0];
  if (suits(options)) return;
  std::vector<std::string> names;
  for (const Link link : links_of(options.family)) names.push_back(link_name({.link = link}));
  fail(ErrorCode::invalid_argument, "option 'link' is '", link_name(options), "', but for the ",
       family_name(options), " family it must be one of ", join(names, ", "));
}

linear::LabelRange label_range(const Options& options) {
  using enum Family;
  const std::string start = concat("labels of the ", family_name(options), " family must be ");
  if (options.family == gaussian || options.family == multinomial) return {};
  if (options.family == binomial) return {0, 1, start + "two classes, or from 0 to 1"};
  if (options.family == poisson || options.family == negative_binomial ||
      (options.family == tweedie && options.power < 2))
    return {0, largest_target, start + "from 0 to 1e18"};
  return {std::numeric_limits<double>::min(), largest_target, start + "above 0, and up to 1e18"};
}

ops::RowLoss row_loss(const Options& options, const ops::Labelled& y, Index outputs) {
  using enum Family;
  const Family family = options.family;
  const double power = family == poisson            ? 1
                       : family == gamma            ? 2
                       : family == inverse_gaussian ? 3
                       : family == tweedie          ? options.power
                                                    : 0;
  return {y, static_cast<int>(outputs), {family, options.link, power, options.theta}};
}

bool can_leave_range(const Options& options) {
  if (options.family == Family::binomial) return options.link == Link::log;
  return options.family != Family::gaussian && options.link != links_of(options.family)[0];
}

bool has_dispersion(Family family) {
  using enum Family;
  return family == gaussian || family == gamma || family == inverse_gaussian || family == tweedie;
}

void check_model(const Model& model) {
  linear::check_fitted(fitted(model));
  validate_options(Options(model.options).fields());
  const Family family = model.options.family;
  const Index classes = std::ssize(model.schema.target.levels);
  const bool classifies = family == Family::multinomial || (family == Family::binomial && classes > 0);
  if (family == Family::automatic || !suits(model.options) ||
      (family == Family::negative_binomial && model.options.theta == 0))
    fail_damaged("its family, link or theta is not settled");
  if (model.outputs() != (family == Family::multinomial ? classes : 1) ||
      classifies != model.schema.target.categorical ||
      (classifies && (classes < 2 || (family == Family::binomial && classes > 2))) ||
      (model.offset && model.outputs() > 1)) {
    fail_damaged("it has ", model.outputs(), " outputs for ", classes, " classes");
  }
  const auto size = std::ssize(model.coefficients.values());
  const auto below = [](const std::vector<Index>& places, Index end) {
    return std::ranges::all_of(places, [&](Index place) { return place >= 0 && place < end; });
  };
  for (const PathStep& step : model.path) {
    if (step.places.size() != step.values.size() || !below(step.places, size))
      fail_damaged("its path has other coefficients");
  }
  if (!model.statistics) return;
  const Statistics& statistics = *model.statistics;
  const auto shaped = [&](const Matrix<double>& errors) {
    return errors.rows() == model.coefficients.rows() && errors.columns() == model.outputs();
  };
  const Matrix<double>& covariance = statistics.covariance;
  if (!shaped(statistics.standard_errors) || !shaped(statistics.robust_errors) ||
      !below(statistics.aliased, model.coefficients.rows()) ||
      (covariance.rows() != 0 && (covariance.rows() != size || covariance.columns() != size))) {
    fail_damaged("its statistics are of other coefficients");
  }
}

}  // namespace lockstep::glm
