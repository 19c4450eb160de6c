#include <algorithm>
#include <numeric>

#include "gru/backpropagation.hpp"
#include "gru/demand.hpp"
#include "gru/labels.hpp"

namespace lockstep::gru {
namespace {

template <class T>
Gradient gradient_in(Runtime& runtime, const Model& model, const Dataset& data) {
  Corpus corpus = encode(model, data.x, runtime.traits().threads);
  const Index count = corpus.rows();
  if (count == 0) fail(ErrorCode::invalid_data, "the data has no rows");
  std::vector<Index> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  Labels labels(runtime, model.schema.target, count, data.y, data.weights);
  labels.normalise(rows, model.target_scaling);

  const Matrix<float>& words = model.weights.vectors;
  const Series* series = series_of(data.x);
  const Array<T> vectors = series != nullptr ? read_steps<T>(runtime, *series, model.input_scaling, corpus)
                                             : upload_vectors<T>(runtime, words);
  const Options options{.tune_vectors = series == nullptr, .dropout = 0, .input_dropout = 0};
  const Network<T> network(runtime, model);
  Backpropagation<T> pass(network, options, vectors.data(), labels);
  Plan plan;
  plan.add(corpus, std::vector<std::int32_t>(rows.begin(), rows.end()));
  pass.reserve(plan.room());
  std::vector<std::int32_t> used;
  Feeder(runtime, words.rows()).feed(corpus, plan, [&](const Batch& batch) {
    pass.run(batch, 0);
    used = runtime.download(batch.uses.words, batch.uses.count);
    return true;
  });

  const Layout& layout = network.layout();
  const int stride = layout.cell(0, 0).input.inputs;
  const std::vector<T> slopes = runtime.download(pass.gradient(), layout.size + std::ssize(used) * stride);
  Gradient result{pass.summed_loss() / static_cast<double>(count), {}};
  layout.unpack(slopes, result.weights);
  result.weights.vectors = Matrix<double>(words.rows(), words.columns());
  for (Index i = 0; i < std::ssize(used); ++i)
    std::copy_n(&slopes[layout.size + i * stride], words.columns(), &result.weights.vectors(used[i]));
  return result;
}

}  // namespace

Gradient gradient(Context& context, const Model& model, const Dataset& data) {
  return api_call("gru::gradient", [&] {
    check_model(model);
    const ActiveRuntime runtime(
        context, {3 * forward_seconds(model.options, extent_of(data.x).steps), on_device(data)});
    return nn::in_precision(model.options.precision,
                            [&]<class T>() { return gradient_in<T>(*runtime, model, data); });
  });
}

}  // namespace lockstep::gru
