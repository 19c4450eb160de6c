#include "cp/products.hpp"

#include "core/overloaded.hpp"
#include "ops/cp.hpp"

namespace lockstep::cp {

template <class T>
Products<T>::Products(Runtime& runtime, Operand<T>& x, const ops::TensorShape& shape, std::vector<int> modes,
                      int most_sweeps, int width)
    : runtime_(runtime), x_(x), modes_(std::move(modes)) {
  if (x.sparse()) {
    for (const int mode : modes_)
      plan_.workspace =
          std::max(plan_.workspace, (x.sorted(mode).segments.count + shape.sizes[mode]) * width);
  } else {
    plan_ = plan_sweeps(shape, modes_, most_sweeps, width, runtime.traits().is_gpu);
  }
  workspace_ = runtime.allocate<T>(plan_.workspace);
}

template <class T>
void Products<T>::run(const ops::Factors<T>& factors, int value_columns, ops::Gate gate, const Use& use) {
  if (x_.sparse()) return run_sparse([&](int mode) { return x_.sorted(mode).values; }, factors, gate, use);
  run_dense(x_.dense(), x_.has_missing() ? ops::Reading::zero_if_missing : ops::Reading::plain, factors,
            value_columns, gate, use);
}

template <class T>
void Products<T>::run_dense(const T* x, ops::Reading reading, const ops::Factors<T>& factors,
                            int value_columns, ops::Gate gate, const Use& use) {
  T* memory = workspace_.data();
  const Overloaded run_step{
      [&](const PassStep& step) {
        const auto contract = [&](ops::Reading how, int first, int end) {
          runtime_.run(ops::Contract<T>{x,
                                        step.blocking,
                                        how,
                                        factors,
                                        step.summed,
                                        first,
                                        end - first,
                                        {step.blocking.summed(), step.parts},
                                        memory + step.packed,
                                        memory + step.out,
                                        gate});
        };
        contract(reading, 0, value_columns);
        if (value_columns < factors.width)
          contract(ops::Reading::one_if_observed, value_columns, factors.width);
      },
      [&](const FoldStep& step) {
        runtime_.run(ops::Fold<T>{memory + step.in, step.left, step.sum, step.right, factors.width,
                                  step.mode >= 0 ? factors.row(step.mode, 0) : nullptr, memory + step.out,
                                  gate});
      },
      [&](const UseStep& step) { use(step.mode, memory + step.product); }};
  for (const auto& step : plan_.steps) std::visit(run_step, step);
}

template <class T>
void Products<T>::run_sparse(const std::function<const T*(int mode)>& values, const ops::Factors<T>& factors,
                             ops::Gate gate, const Use& use) {
  for (const int mode : modes_) {
    const SortedEntries<T>& entries = x_.sorted(mode);
    T* parts = workspace_.data();
    T* product = parts + entries.segments.count * factors.width;
    runtime_.run(ops::MultiplySegments<T>{entries.coordinates, values(mode), entries.segments, mode, factors,
                                          parts, gate});
    runtime_.run(
        ops::SumSegments<T>{entries.segments, factors.shape.sizes[mode], factors.width, parts, product});
    use(mode, product);
  }
}

template class Products<float>;
template class Products<double>;

}  // namespace lockstep::cp
