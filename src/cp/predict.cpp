// A model's entries, and how well they fit a tensor.
#include "cp/comparison.hpp"
#include "lockstep/cp.hpp"
#include "ops/cp.hpp"

namespace lockstep::cp {

template <class T>
Tensor<T> reconstruct(Context& context, const Model& model) {
  return api_call("cp::reconstruct", [&] {
    check_model(model);
    const StoredShape shape(model.shape());
    const ActiveRuntime runtime(
        context, demand_of(TensorView<T>{nullptr, model.shape()}, 4.0 * static_cast<double>(model.rank())));
    Arena arena(*runtime);
    const bool on_gpu = runtime->traits().is_gpu;
    runtime->require_memory(shape.entries() * Index{sizeof(T)});
    Tensor<T> result{model.shape(), std::vector<T>(shape.entries())};
    T* out = on_gpu ? arena.allocate<T>(shape.entries()) : result.values.data();
    runtime->run(ops::CompareDense<T, double>{
        nullptr, upload_model(arena, model, shape), {}, ops::Written::model, out, nullptr, {}});
    if (on_gpu) runtime->backend().download(result.values.data(), out, shape.entries() * Index{sizeof(T)});
    return result;
  });
}

template LOCKSTEP_API Tensor<float> reconstruct(Context&, const Model&);
template LOCKSTEP_API Tensor<double> reconstruct(Context&, const Model&);

std::vector<double> reconstruct(Context& context, const Model& model,
                                std::span<const std::int32_t> coordinates) {
  return api_call("cp::reconstruct", [&] {
    check_model(model);
    const StoredShape shape(model.shape(), Layout::row_major, true);
    const Index count = std::ssize(coordinates) / shape.order;
    if (count * shape.order != std::ssize(coordinates)) {
      fail(ErrorCode::invalid_argument, "there are ", coordinates.size(),
           " coordinates, which is no multiple of the model's ", shape.order, " modes");
    }
    const ActiveRuntime runtime(
        context, demand_of(SparseTensorView<double>{.entries = count}, static_cast<double>(model.rank())));
    Arena arena(*runtime);
    const ops::Coordinates entries{arena.keep(runtime->upload(coordinates.data(), std::ssize(coordinates))),
                                   shape.order, 1, count};
    check_coordinates(*runtime, entries, shape);
    const Array<double> values = runtime->allocate<double>(count);
    runtime->run(ops::CompareSparse<double, double>{
        entries, nullptr, upload_model(arena, model, shape), 0, values.data(), nullptr, {}});
    return values.to_host();
  });
}

std::vector<Score> evaluate(Context& context, const Model& model, const AnyTensor& x) {
  return api_call("cp::evaluate", [&] {
    const ActiveRuntime runtime(context, demand_of(x, 4.0 * static_cast<double>(model.rank())));
    return with_operand(*runtime, x, model.options.loss, [&](auto& operand) {
      check_model(model, operand.shape());
      const auto [relative_error, loss] = measure_agreement(*runtime, operand, model);
      return std::vector<Score>{{"relative_error", relative_error}, {"loss", loss}};
    });
  });
}

}  // namespace lockstep::cp
