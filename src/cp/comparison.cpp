#include "cp/comparison.hpp"

#include <algorithm>
#include <numeric>

#include "cp/job.hpp"
#include "ops/cp.hpp"

namespace lockstep::cp {
namespace {

double sum_of_entries(const Model& model) {
  std::vector<double> sums = model.weights;
  for (const Matrix<double>& factor : model.factors) {
    std::vector<double> columns(model.rank());
    for (Index i = 0; i < factor.rows(); ++i)
      std::ranges::transform(columns, factor.row(i), columns.begin(), std::plus{});
    std::ranges::transform(sums, columns, sums.begin(), std::multiplies{});
  }
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

double sum_of_squares(const Model& model) {
  const Matrix<double> products = component_products(model, model);
  double sum = 0;
  for (Index r = 0; r < model.rank(); ++r) {
    for (Index s = 0; s < model.rank(); ++s) sum += model.weights[r] * products(r, s) * model.weights[s];
  }
  return sum;
}

}  // namespace

ValueRule rule_for(Loss loss, bool sparse) {
  if (sparse && loss != Loss::gaussian && loss != Loss::poisson) {
    Options options{.loss = loss};
    const std::vector<Option> fields = options.fields();
    fail(ErrorCode::invalid_argument, "option 'loss' is '",
         option_text(*std::ranges::find(fields, "loss", &Option::name)),
         "', but must be gaussian or poisson for a sparse tensor");
  }
  switch (loss) {
    case Loss::poisson:
    case Loss::poisson_log:
    case Loss::negative_binomial:
      return {{0, ops::infinity}, "counts cannot be negative"};
    case Loss::bernoulli:
    case Loss::bernoulli_logit:
      return {{0, 1, true}, "a Bernoulli loss takes only 0 and 1"};
    case Loss::gamma:
    case Loss::rayleigh:
      return {{std::numeric_limits<double>::min(), ops::infinity},
              "the gamma and Rayleigh losses take only positive values"};
    default:
      return {{-ops::infinity, ops::infinity}, ""};
  }
}

template <class T, class F>
int compare(Runtime& runtime, Operand<T>& x, const ops::ModelColumns<F>& model, const ops::EntryLoss& loss,
            double* partial_sums, ops::Gate gate) {
  const auto run = [&](const auto& operation) {
    runtime.run(operation);
    return operation.teams();
  };
  if (!x.sparse())
    return run(
        ops::CompareDense<T, F>{x.dense(), model, loss, ops::Written::nothing, nullptr, partial_sums, gate});
  const SortedEntries<T>& entries = x.sorted(0);
  const bool poisson = loss.kind == Loss::poisson && !loss.of_the_mean;
  return run(ops::CompareSparse<T, F>{entries.coordinates, entries.values, model,
                                      poisson ? sparse_poisson_tiny(x.summary()) : 0, nullptr, partial_sums,
                                      gate});
}

ops::ModelColumns<double> upload_model(Arena& arena, const Model& model, const StoredShape& shape) {
  const Stack stack = stack_of(model, shape);
  const auto rank = static_cast<int>(model.rank());
  return {{shape, rank, arena.upload(std::vector(stack.values().begin(), stack.values().end()))}, 0, rank};
}

template <class T>
Agreement measure_agreement(Runtime& runtime, Operand<T>& x, const Model& model) {
  Arena arena(runtime);
  const ops::ModelColumns<double> columns = upload_model(arena, model, x.shape());
  auto* partial_sums = arena.allocate<double>(ops::most_partial_sums);
  const auto total = [&](const ops::EntryLoss& loss) {
    const std::vector<double> parts =
        runtime.download(partial_sums, compare(runtime, x, columns, loss, partial_sums));
    return std::accumulate(parts.begin(), parts.end(), 0.0);
  };
  const ops::EntryLoss loss = entry_loss(model.options);
  const bool gaussian = loss.kind == Loss::gaussian;
  const double squares =
      std::max(0.0, total({loss.kind, loss.parameter, !gaussian}) + (x.sparse() ? sum_of_squares(model) : 0));
  return {squares > 0 ? std::sqrt(squares / x.summary().squared_norm) : 0,
          gaussian ? squares : total(loss) + (x.sparse() ? sum_of_entries(model) : 0)};
}

template int compare(Runtime&, Operand<float>&, const ops::ModelColumns<float>&, const ops::EntryLoss&,
                     double*, ops::Gate);
template int compare(Runtime&, Operand<double>&, const ops::ModelColumns<double>&, const ops::EntryLoss&,
                     double*, ops::Gate);
template Agreement measure_agreement(Runtime&, Operand<float>&, const Model&);
template Agreement measure_agreement(Runtime&, Operand<double>&, const Model&);

}  // namespace lockstep::cp
