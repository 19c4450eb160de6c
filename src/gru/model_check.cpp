#include "gru/model_check.hpp"

#include <algorithm>

#include "core/archive.hpp"
#include "core/options.hpp"
#include "data/schema.hpp"
#include "data/targets.hpp"
#include "gru/exchange_tensors.hpp"
#include "text/finite.hpp"

namespace lockstep::gru {
namespace {

constexpr Index gate_count = 3;

bool is_absent(const Matrix<float>& weight) { return weight.values().empty(); }

/// What the weights' shapes follow from.
struct Sizes {
  Index dimension = 0;
  Index hidden = 0;
  int directions = 1;
  Index outputs = 0;
};

/// The first weight of another shape, in words; empty if there is none. A state may lack what `partial`
/// allows.
std::string misfit(const Weights<float>& weights, const Sizes& sizes, bool partial) {
  const Matrix<float>* wrong = nullptr;
  std::pair<Index, Index> wanted;
  const auto expect = [&](const Matrix<float>& weight, Index rows, Index columns, bool optional) {
    if (wrong != nullptr || (optional && is_absent(weight)) ||
        (weight.rows() == rows && weight.columns() == columns))
      return;
    wrong = &weight;
    wanted = {rows, columns};
  };
  const Index rows = gate_count * sizes.hidden;
  const Index pooled = sizes.directions * sizes.hidden;
  expect(weights.vectors, weights.vectors.rows(), sizes.dimension, weights.vectors.rows() == 0);
  for (Index index = 0; index < std::ssize(weights.cells); ++index) {
    const Cell<float>& cell = weights.cells[index];
    expect(cell.recurrent, rows, sizes.hidden, false);
    expect(cell.input, rows, index < sizes.directions ? sizes.dimension : pooled, false);
    expect(cell.input_bias, rows, 1, partial);
    expect(cell.recurrent_bias, rows, 1, partial);
  }
  expect(weights.output, sizes.outputs, weights.cells.empty() ? weights.output.columns() : pooled, partial);
  expect(weights.output_bias, sizes.outputs, 1, partial);
  if (wrong == nullptr) return {};
  std::string fault;
  for_each_named(weights, sizes.directions, [&](const std::string& name, const Matrix<float>& weight, Role) {
    if (&weight != wrong) return;
    fault = concat("'", name, "' is ", weight.rows(), " x ", weight.columns(), ", but the other sizes need ",
                   wanted.first, " x ", wanted.second);
  });
  return fault;
}

bool is_usable(const Scaling& scaling) {
  return std::isfinite(scaling.centre) && std::isfinite(scaling.scale) && scaling.scale > 0;
}

void check_inputs(const Model& model) {
  const bool reads_series = model.weights.vectors.rows() == 0;
  if (std::ssize(model.input_scaling) != (reads_series ? model.options.dimension : 0)) {
    fail_damaged("it has ", model.weights.vectors.rows(), " vectors, and scales ", model.input_scaling.size(),
                 " columns for a dimension of ", model.options.dimension);
  }
  const Index known = known_vectors(model);
  if ((model.words.size() > 0 && model.words.size() != known) || (!reads_series && known == 0) ||
      known >= std::numeric_limits<std::int32_t>::max()) {
    fail_damaged("it has ", model.words.size(), " words and ", known, " vectors for them");
  }
  if (!std::ranges::all_of(model.input_scaling, is_usable) || !is_usable(model.target_scaling))
    fail_damaged("a scale is not positive, or not finite");
}

void fill_bias(Matrix<float>& bias, Index rows) {
  if (is_absent(bias)) bias = Matrix<float>(rows, 1);
}

/// softmax(a, b) gives the second class sigmoid(b - a).
Matrix<float> second_less_first(const Matrix<float>& pair) {
  Matrix<float> difference(1, pair.columns());
  for (Index j = 0; j < pair.columns(); ++j) difference(0, j) = pair(1, j) - pair(0, j);
  return difference;
}

void adopt_output(Model& model, const Weights<float>& given) {
  Weights<float>& weights = model.weights;
  weights.output = weights.output_bias = {};
  if (is_absent(given.output)) return;
  const Index outputs = given.output.rows();
  const Index classes = std::ssize(model.schema.target.levels);
  const bool regresses = model.options.objective == Objective::regression;
  if ((regresses || classes > 0) && outputs != classes && outputs != model.outputs()) {
    fail(ErrorCode::invalid_argument, "the weights have ", outputs, outputs == 1 ? " output" : " outputs",
         ", but ", regresses ? "a regression has 1" : concat("there are ", classes, " classes"));
  }
  if (const Index pooled = Index{directions_of(model.options)} * model.options.hidden;
      given.output.columns() != pooled)
    fail(ErrorCode::invalid_argument, "the output layer reads ", given.output.columns(),
         " numbers, but the GRU gives ", pooled);
  weights.output = given.output;
  weights.output_bias = given.output_bias;
  fill_bias(weights.output_bias, outputs);
  if (outputs != 2) return;
  weights.output = second_less_first(weights.output);
  weights.output_bias = second_less_first(weights.output_bias);
}

}  // namespace

void check_model(const Model& model) {
  if (model.schema.inputs.empty()) fail(ErrorCode::invalid_argument, "the model has not been fitted");
  const Options& options = model.options;
  validate_options(Options(options).fields());
  if (!is_sound(model.schema)) fail_damaged("the places of its columns are wrong");
  const Field& target = model.schema.target;
  const Index classes = std::ssize(target.levels);
  if (options.objective != (target.categorical ? Objective::classification : Objective::regression) ||
      (target.categorical ? classes < 2 || classes > most_classes : classes > 0)) {
    fail_damaged("its objective does not suit its target");
  }
  const int directions = directions_of(options);
  if (std::ssize(model.weights.cells) != Index{options.layers} * directions)
    fail_damaged("it has ", model.weights.cells.size(), " cells, and not ", options.layers * directions);
  const std::string fault =
      misfit(model.weights, {options.dimension, options.hidden, directions, model.outputs()}, false);
  if (!fault.empty()) fail_damaged(fault);
  check_inputs(model);
}

void check_state(const StateDict& state) {
  const Weights<float>& weights = state.weights;
  Sizes sizes{weights.vectors.columns(), 0, state.bidirectional ? 2 : 1, weights.output.rows()};
  if (!weights.cells.empty()) {
    sizes.dimension = weights.cells[0].input.columns();
    sizes.hidden = weights.cells[0].recurrent.columns();
    const Index layers = std::ssize(weights.cells) / sizes.directions;
    if (layers * sizes.directions != std::ssize(weights.cells))
      fail(ErrorCode::invalid_argument, "two directions need an even number of cells, not ",
           weights.cells.size());
    if (layers > most_layers || sizes.hidden < 1 || sizes.hidden > most_hidden) {
      fail(ErrorCode::invalid_argument, "the weights have ", layers, " layers of ", sizes.hidden,
           " units, but the limits are ", most_layers, " layers of 1 to ", most_hidden);
    }
  }
  if (const std::string fault = misfit(weights, sizes, true); !fault.empty())
    fail(ErrorCode::invalid_argument, fault);
  if (!state.words.empty() && std::ssize(state.words) != weights.vectors.rows())
    fail(ErrorCode::invalid_argument, "there are ", weights.vectors.rows(), " vectors but ",
         state.words.size(), " words");
  const std::vector<float>& unknown = state.unknown_vector;
  if (!unknown.empty() && (std::ssize(unknown) != weights.vectors.columns() || !text::all_finite(unknown)))
    fail(ErrorCode::invalid_data, "the unknown token's vector is not ", weights.vectors.columns(),
         " finite numbers");
  check_finite(weights, sizes.directions);
}

void adopt_cells(Model& model, const StateDict& state) {
  check_state(state);
  std::vector<Cell<float>>& cells = model.weights.cells = state.weights.cells;
  if (!cells.empty()) {
    Options& options = model.options;
    options.bidirectional = state.bidirectional;
    options.layers = static_cast<int>(cells.size()) / directions_of(options);
    options.hidden = static_cast<int>(cells[0].recurrent.columns());
    const Index dimension = cells[0].input.columns();
    const Index given =
        is_absent(model.weights.vectors) ? std::ssize(model.input_scaling) : model.weights.vectors.columns();
    if (given > 0 && given != dimension)
      fail(ErrorCode::invalid_argument, "the GRU's weights read ", dimension,
           " numbers at each step, but there are ", given);
    set_dimension(model, dimension);
  }
  for (Cell<float>& cell : cells) {
    fill_bias(cell.input_bias, cell.input.rows());
    fill_bias(cell.recurrent_bias, cell.input.rows());
  }
  adopt_output(model, state.weights);
}

void adopt_vectors(Model& model, const StateDict& state) {
  check_state(state);
  if (is_absent(state.weights.vectors)) fail(ErrorCode::invalid_argument, "the weights have no vectors");
  model.words = text::Vocabulary(state.words);
  model.open_ids = false;
  set_vectors(model, state.weights.vectors);
  const Unknown rule = model.options.unknown;
  if (rule != Unknown::skip && (!state.options || state.options->unknown == rule))
    std::ranges::copy(state.unknown_vector, &model.weights.vectors(known_vectors(model)));
}

void set_vectors(Model& model, Matrix<float> vectors) {
  const Index rows = vectors.rows();
  const Index dimension = vectors.columns();
  set_dimension(model, dimension);
  if (model.options.unknown == Unknown::skip) {
    model.weights.vectors = std::move(vectors);
    return;
  }
  Matrix<float>& longer = model.weights.vectors = Matrix<float>(rows + 1, dimension);
  std::ranges::copy(vectors.values(), longer.data());
  if (model.options.unknown == Unknown::zero) return;
  std::vector<double> sums(dimension);
  for (Index i = 0; i < rows; ++i) {
    for (Index j = 0; j < dimension; ++j) sums[j] += vectors(i, j);
  }
  for (Index j = 0; j < dimension; ++j)
    longer(rows, j) = static_cast<float>(sums[j] / static_cast<double>(rows));
}

void set_dimension(Model& model, Index dimension) {
  if (dimension < 1 || dimension > most_dimensions)
    fail(ErrorCode::invalid_data, "a step has ", dimension, " numbers, but must have from 1 to ",
         most_dimensions);
  model.options.dimension = static_cast<int>(dimension);
}

}  // namespace lockstep::gru
