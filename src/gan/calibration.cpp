#include <algorithm>

#include "gan/exclusions.hpp"
#include "gan/generator.hpp"
#include "gan/training.hpp"
#include "ops/gan.hpp"

namespace lockstep::gan {
namespace {

constexpr int rounds = 24;
constexpr Index piece_rows = 4096;
constexpr Index most_cells = Index{1} << 25;
constexpr Index most_rows = Index{1} << 17;
// The rows' own noise stays well below that of a sample as large as the data.
constexpr Index rows_for_each_real_one = 4;

}  // namespace

// Iterative proportional fitting, on the logits of one fixed sample.
template <class T>
void calibrate(Runtime& runtime, Model& model) {
  const Layout layout(model);
  model.calibration.assign(layout.tokens(), 0);
  Arena arena(runtime);
  const ops::TokenChooser<T> spans =
      upload_chooser<T>(arena, model, layout, std::vector<std::int32_t>(layout.columns(), -1));
  const int stride = spans.stride();
  const Index pieces = ops::divide_up(
      std::min({rows_for_each_real_one * model.report.rows, most_rows, most_cells / stride}), piece_rows);
  const auto rows = static_cast<int>(pieces * piece_rows);
  T* logits = arena.allocate<T>(Index{rows} * stride);
  const Generator<T> generator(runtime, layout, arena.upload(layout.pack_sampler<T>(model)),
                               model.options.precision, piece_rows);
  constexpr int calibrating_stream = -1;  // which no sample uses
  for (Index first = 0; first < rows; first += piece_rows) {
    runtime.run(ops::DrawNoise<T>{{model.options.seed, first, calibrating_stream},
                                  nullptr,
                                  piece_rows,
                                  layout.noise,
                                  -1,
                                  generator.noise()});
    generator.run(piece_rows, logits + first * stride);
  }

  std::vector<double> counts = by_token<double>(model, &ColumnCode::shares);
  for (double& count : counts) count *= rows;
  const double* wanted = arena.upload(counts);
  T* p = arena.zeros<T>(Index{rows} * stride);
  T* found = arena.allocate<T>(stride);
  T* offsets = arena.zeros<T>(stride);
  ops::MultiplyLayers<T> sum{
      ops::Flow::gradient, true,
      arena.allocate<T>(runtime.traits().is_gpu ? ops::MultiplyLayers<T>::gpu_workspace : 0)};
  sum.add({{p, stride}, {p, stride}, nullptr, 0, stride, 0, rows, nullptr, false, found});
  for (int round = 0; round < rounds; ++round) {
    runtime.run(ops::FindTokenChances<T>{
        spans, {model.options.seed, 0, calibrating_stream}, rows, logits, offsets, p});
    runtime.run(sum);
    runtime.run(ops::MoveOffsets<T>{spans.tokens, wanted, found, offsets});
  }
  std::ranges::copy(runtime.download(offsets, spans.tokens), model.calibration.begin());
}

template void calibrate<float>(Runtime&, Model&);
template void calibrate<double>(Runtime&, Model&);

}  // namespace lockstep::gan
