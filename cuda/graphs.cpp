// Recording steps as CUDA graphs, loops included.
#include <algorithm>
#include <utility>

#include "cuda/backend.hpp"

namespace lockstep::ops::cuda {
namespace {

/// Appends a node to the graph that `stream` is capturing. CUDA 13 gave these calls' later forms the plain
/// names.
void append_node(cudaStream_t stream, cudaGraphNodeParams& parameters) {
#if CUDART_VERSION < 13000
  constexpr auto get_capture = cudaStreamGetCaptureInfo_v3;
  constexpr auto add_node = cudaGraphAddNode_v2;
  constexpr auto continue_from = cudaStreamUpdateCaptureDependencies_v2;
#else
  constexpr auto get_capture = cudaStreamGetCaptureInfo;
  constexpr auto add_node = cudaGraphAddNode;
  constexpr auto continue_from = cudaStreamUpdateCaptureDependencies;
#endif
  cudaStreamCaptureStatus status{};
  cudaGraph_t graph = nullptr;
  const cudaGraphNode_t* last_nodes = nullptr;
  const cudaGraphEdgeData* edges = nullptr;
  std::size_t count = 0;
  cudaGraphNode_t node = nullptr;
  check(get_capture(stream, &status, nullptr, &graph, &last_nodes, &edges, &count), "recording a loop");
  check(add_node(&node, graph, last_nodes, edges, count, &parameters), "recording a loop");
  check(continue_from(stream, &node, nullptr, 1, cudaStreamSetCaptureDependencies), "recording a loop");
}

}  // namespace

// A stream of its own keeps the capture clear of whatever else uses a borrowed or the default stream.
void CudaBackend::capture(cudaGraph_t graph, const Step& step) {
  const auto capturing = make<Stream>("creating a stream", cudaStreamCreateWithFlags, cudaStreamNonBlocking);
  check(cudaStreamBeginCaptureToGraph(capturing.get(), graph, nullptr, nullptr, 0,
                                      cudaStreamCaptureModeThreadLocal),
        "recording");
  const auto finish = [&, stream = std::exchange(stream_, capturing.get()),
                       outer = std::exchange(recording_, graph)] {
    stream_ = stream;
    recording_ = outer;
    return cudaStreamEndCapture(capturing.get(), &graph);
  };
  try {
    step();
  } catch (...) {
    finish();
    throw;
  }
  check(finish(), "recording");
}

Replay CudaBackend::record(const Step& step) {
  const auto graph = make<Graph>("creating a graph", cudaGraphCreate, 0U);
  capture(graph.get(), step);
  const std::shared_ptr executable =
      make<GraphExecutable>("instantiating a graph", cudaGraphInstantiateWithFlags, graph.get(), 0ULL);
  return replay_by_calling(
      [this, executable] { check(cudaGraphLaunch(executable.get(), stream_), "launching a graph"); });
}

void CudaBackend::repeat_while_any(const std::int32_t* flags, int count, const Step& body) {
  if (recording_ == nullptr) {
    for (std::vector<std::int32_t> values(count);; body()) {
      download(values.data(), flags, count * Index{sizeof(std::int32_t)});
      if (std::ranges::count(values, 0) == count) return;
    }
  }
  cudaGraphNodeParams loop{};
  loop.type = cudaGraphNodeTypeConditional;
  loop.conditional.type = cudaGraphCondTypeWhile;
  loop.conditional.size = 1;
  check(cudaGraphConditionalHandleCreate(&loop.conditional.handle, recording_, 0, 0), "recording a loop");
  set_condition(loop.conditional.handle, flags, count);
  append_node(stream_, loop);
  capture(loop.conditional.phGraph_out[0], [&] {
    body();
    set_condition(loop.conditional.handle, flags, count);
  });
}

}  // namespace lockstep::ops::cuda
