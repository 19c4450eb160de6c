#include "gan/contest.hpp"

#include "ops/gan.hpp"

namespace lockstep::gan {

using ops::Flow;

// Enough to keep a small network's hinted rows varied. Ten times as much blurs the plain rows too.
constexpr double hint_weight = 0.002;

template <class T>
Contest<T>::Contest(Runtime& runtime, const Model& model, const Layout& layout, const T* parameters,
                    const TrainingRows& rows, const Index* step, bool relaxed)
    : runtime_(runtime),
      layout_(layout),
      parameters_(parameters),
      options_(model.options),
      rows_(rows),
      relaxed_(relaxed),
      arena_(runtime),
      spans_(layout.upload_spans<T>(arena_)),
      pairs_(prepare_pairs(runtime, arena_, layout, spans_, rows, options_, step)),
      generator_(runtime, layout, parameters, options_.precision, options_.batch) {
  const Index batch = options_.batch;
  const int inputs = layout.critic[0].inputs;
  critic_ = {options_.batch, options_.batch - rows.hints.rows, inputs,
             arena_.upload(by_token<T>(model, &ColumnCode::ranks)), arena_.allocate<T>(2 * batch * inputs)};
  hint_draws_ = arena_.upload(rows.hints.draws);
  hints_ = arena_.allocate<ops::HintedRow>(batch);
  y_ = arena_.allocate<T>(batch * spans_.stride());
  windowed_ = arena_.allocate<T>(batch * pairs_.windows.size);
  window_slopes_ = arena_.zeros<T>(batch * pairs_.windows.size);
  pair_factors_ = arena_.allocate<T>(2 * pairs_.size());
  for (auto* arrays : {&hidden_, &hidden_slopes_, &blends_}) {
    for (T*& array : *arrays) array = arena_.allocate<T>(2 * batch * layout.critic[0].outputs);
  }
  input_slopes_ = arena_.allocate<T>(2 * batch * inputs);
  gaps_ = arena_.allocate<double>(batch);
  doubts_ = arena_.allocate<T>(batch);
  for (std::size_t i = 0; i < generator_slopes_.size(); ++i)
    generator_slopes_[i] = arena_.zeros<T>(batch * layout.generator[i].outputs);
  gradient_ = arena_.zeros<T>(layout.size);
  workspace_ = arena_.allocate<T>(runtime.traits().is_gpu ? ops::MultiplyLayers<T>::gpu_workspace : 0);
}

template <class T>
void Contest<T>::multiply(Flow flow, std::span<const ops::LayerProduct<T>> products) {
  ops::MultiplyLayers<T> all{flow, options_.precision != Precision::fast, workspace_};
  for (const ops::LayerProduct<T>& product : products) all.add(product);
  runtime_.run(all);
}

template <class T>
void Contest<T>::run() {
  const ops::StepKey key{options_.seed, pairs_.step};
  runtime_.run(ops::DrawBatch<T>{spans_, key, rows_.tokens, rows_.count, critic_, hint_draws_,
                                 std::ssize(rows_.hints.draws) / 2, hints_, layout_.noise,
                                 generator_.noise()});
  generator_.run(options_.batch);
  runtime_.run(ops::DrawFakes<T>{spans_, key, hints_, generator_.logits(), y_, critic_, pairs_.windows,
                                 windowed_, relaxed_});
  judge();
  find_critic_gradient();
  find_generator_gradient();
}

template <class T>
void Contest<T>::raise_rows(const std::array<T*, 2>& results) {
  for (std::size_t i = 0; i < results.size(); ++i) {
    const nn::Dense& layer = layout_.critic[i];
    const ops::LayerRows<T> below{i == 0 ? critic_.rows : results[i - 1], layer.inputs};
    multiply(Flow::forward, layer.forward(parameters_, below, 2 * options_.batch, results[i], layer.outputs)
                                .leaking_by(hidden_[i]));
  }
}

// h_l = s_l W_l h_(l-1) and D = w . h_2, with s the ReLUs' slopes. Then d_2 = s_2 w, d_1 = s_1 W_2' d_2 and g
// = W_1' d_1.
template <class T>
void Contest<T>::judge() {
  const auto& [first, second, last] = layout_.critic;
  const int rows = 2 * options_.batch;
  raise_rows(hidden_);
  runtime_.run(ops::CompareRows<T>{options_.batch, last.inputs, parameters_ + last.weights, hidden_[1],
                                   hidden_slopes_[1], gaps_, doubts_});
  multiply(
      Flow::backward,
      second.backward<T>(parameters_, {hidden_slopes_[1], second.outputs}, rows, hidden_slopes_[0], false)
          .leaking_by(hidden_[0]));
  multiply(Flow::backward,
           first.backward<T>(parameters_, {hidden_slopes_[0], first.outputs}, rows, input_slopes_, false));
}

// u_l = s_l W_l u_(l-1). The gradient of W_l is the sum of d_l u_(l-1)', and that of w the sum of u_2.
template <class T>
void Contest<T>::find_critic_gradient() {
  const auto& [first, second, last] = layout_.critic;
  const int rows = 2 * options_.batch;
  runtime_.run(ops::BlendPenalty<T>{
      {critic_, spans_.tokens + spans_.columns, input_slopes_, options_.penalty}, doubts_});
  raise_rows(blends_);
  std::array<ops::LayerProduct<T>, 5> products{
      first.gradient<T>({hidden_slopes_[0], first.outputs}, {critic_.rows, first.inputs}, rows, gradient_),
      second.gradient<T>({hidden_slopes_[1], second.outputs}, {blends_[0], second.inputs}, rows, gradient_),
      {{blends_[1], last.inputs},
       {blends_[1], last.inputs},
       nullptr,
       0,
       last.inputs,
       0,
       rows,
       nullptr,
       false,
       gradient_ + last.weights}};
  products[0].sums = products[1].sums = nullptr;

  // The half batches' joint frequencies are products of the same kind, and so share the launch.
  const int size = pairs_.windows.size;
  const int half = critic_.plain / 2;
  for (int i = 0; i < 2; ++i) {
    const ops::LayerRows<T> p{windowed_ + Index{i} * half * size, size};
    products[3 + i] = {p, p, pairs_.sums + i * pairs_.size(), size, size, size, half};
  }
  multiply(Flow::gradient, products);
}

template <class T>
void Contest<T>::find_generator_gradient() {
  const int batch = options_.batch;
  const int half = critic_.plain / 2;
  const int size = pairs_.windows.size;
  runtime_.run(ops::WeighPairs<T>{pairs_, pair_factors_});
  const auto half_slopes = [&](int i) {
    const Index first = Index{i} * half * size;
    return ops::LayerProduct<T>{{windowed_ + first, size},
                                {pair_factors_ + i * pairs_.size(), size},
                                window_slopes_ + first,
                                size,
                                half,
                                size,
                                size};
  };
  multiply(Flow::backward, std::array{half_slopes(0), half_slopes(1)});
  runtime_.run(ops::FindLogitSlopes<T>{spans_, pairs_.step, generator_.logits(), y_, critic_, input_slopes_,
                                       doubts_, pairs_.windows, window_slopes_, hints_,
                                       static_cast<T>(hint_weight), generator_slopes_.back()});

  std::array<ops::LayerProduct<T>, 4> gradients;
  for (std::size_t i = gradients.size(); i-- > 0;) {
    const nn::Dense& layer = layout_.generator[i];
    const ops::LayerRows<T> slopes{generator_slopes_[i], layer.outputs};
    gradients[i] = layer.gradient<T>(slopes, {generator_.inputs_of(i), layer.inputs}, batch, gradient_);
    if (i > 0)
      multiply(Flow::backward, layer.backward(parameters_, slopes, batch, generator_slopes_[i - 1], false)
                                   .leaking_by(generator_.inputs_of(i)));
  }
  multiply(Flow::gradient, gradients);
}

template <class T>
Losses Contest<T>::losses() {
  const Array<double> sums = runtime_.allocate<double>(3);
  runtime_.run(ops::SumPenalty<T>{{critic_, spans_.tokens + spans_.columns, input_slopes_, options_.penalty},
                                  sums.data()});
  runtime_.run(ops::SumPairLoss<T>{pairs_, sums.data() + 1});
  runtime_.run(
      ops::SumHintLoss<T>{spans_, critic_, hints_, generator_.logits(), hint_weight, sums.data() + 2});
  const std::vector<double> found = sums.to_host();
  Losses losses{0, found[0], 0, found[1] + found[2]};
  for (const double gap : runtime_.download(gaps_, options_.batch)) {
    losses.critic += ops::softplus(gap) / options_.batch;
    losses.generator += ops::softplus(-gap) / options_.batch;
  }
  return losses;
}

template class Contest<float>;
template class Contest<double>;

}  // namespace lockstep::gan
