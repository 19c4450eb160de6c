#include <algorithm>
#include <numeric>

#include "core/context.hpp"
#include "gan/encoding.hpp"
#include "gan/exclusions.hpp"
#include "gan/generator.hpp"
#include "gan/model_check.hpp"
#include "nn/precision.hpp"
#include "ops/gan.hpp"

namespace lockstep::gan {
namespace {

constexpr Index most_sampled_rows = (Index{1} << 31) - 1;
constexpr Index gpu_piece_cells = Index{1} << 25;
constexpr Index cpu_thread_rows = 1024;

// Under conditions, a row's noise must follow its prior times the given tokens' likelihood. It starts from a
// pool that is weighted so, and then takes steps of Metropolis's method, so that rows differ even where few
// in the pool fit.
constexpr double fitting_in_a_pool = 256;
constexpr Index smallest_pool = 4096;
constexpr Index largest_pool = Index{1} << 18;
constexpr int moves = 16;
enum Stream : int { plain_stream, pool_stream, first_move_stream };

/// How the given tokens are met. The rarest that the generator can be asked for is its hint.
struct Approach {
  Approach(const Model& model, const Given& given) : weighed(given.tokens) {
    const Layout layout(model);
    const std::vector<double> shares = by_token<double>(model, &ColumnCode::shares);
    for (const std::int32_t token : model.hints) {
      const int column = layout.column_of(token);
      if (layout.starts[column] + given.tokens[column] == token && (hint < 0 || shares[token] < shares[hint]))
        hint = token;
    }
    if (hint >= 0) weighed[layout.column_of(hint)] = -1;
    if (std::ranges::max(weighed) < 0) return;
    double share = 1;
    for (int c = 0; c < layout.columns(); ++c)
      share *= weighed[c] >= 0 ? shares[layout.starts[c] + weighed[c]] : 1;
    pool = static_cast<Index>(std::clamp<double>(fitting_in_a_pool / share, smallest_pool, largest_pool));
  }

  int hint = -1;
  std::vector<std::int32_t> weighed;  ///< The others.
  Index pool = 0;                     ///< 0 where there are none.
};

template <class T>
class Sampler {
 public:
  Sampler(Runtime& runtime, const Model& model, const Given& given, const Approach& approach,
          std::uint64_t seed, Index count)
      : runtime_(runtime),
        layout_(model),
        seed_(seed),
        hint_(approach.hint),
        pool_(approach.pool),
        piece_(std::min(std::max(count, pool_), runtime.traits().is_gpu
                                                    ? gpu_piece_cells / (layout_.tokens() + 4 * layout_.width)
                                                    : cpu_thread_rows * runtime.traits().threads)),
        arena_(runtime),
        spans_(upload_chooser<T>(arena_, model, layout_, given.tokens)),
        weighed_(arena_.upload(approach.weighed)),
        generator_(runtime, layout_, arena_.upload(layout_.pack_sampler<T>(model)), model.options.precision,
                   piece_) {
    if (pool_ > 0) weigh_pool();
  }

  Tokens draw(Index first, Index count) {
    const Array<std::uint16_t> drawn = runtime_.allocate<std::uint16_t>(count * spans_.columns);
    for (Index done = 0; done < count; done += piece_) {
      const auto rows = static_cast<int>(std::min(piece_, count - done));
      const ops::RowKeys keys{seed_, first + done, plain_stream};
      pool_ > 0 ? find_fitting_noise(keys.first, rows) : draw_noise(keys, rows);
      generator_.run(rows);
      runtime_.run(
          ops::DrawTokens<T>{spans_, keys, rows, generator_.logits(), drawn.data() + done * spans_.columns});
    }
    Tokens tokens(count, spans_.columns);  // while a GPU still works
    runtime_.backend().download(tokens.data(), drawn.data(), drawn.size() * Index{sizeof(std::uint16_t)});
    return tokens;
  }

 private:
  void draw_noise(const ops::RowKeys& keys, int rows) {
    runtime_.run(ops::DrawNoise<T>{keys, nullptr, rows, layout_.noise, hint_, generator_.noise()});
  }

  void weigh_pool() {
    const Array<double> found = runtime_.allocate<double>(pool_);
    for (Index first = 0; first < pool_; first += piece_) {
      const auto rows = static_cast<int>(std::min(piece_, pool_ - first));
      draw_noise({seed_, first, pool_stream}, rows);
      generator_.run(rows);
      runtime_.run(ops::WeighNoise<T>{spans_, {}, rows, generator_.logits(), weighed_, found.data() + first});
    }
    log_likelihoods_ = found.to_host();
    const double largest = std::ranges::max(log_likelihoods_);
    double total = 0;
    for (const double value : log_likelihoods_) running_sums_.push_back(total += ops::exp(value - largest));
  }

  void find_fitting_noise(Index first, int rows) {
    std::vector<std::int32_t> picks(rows);
    std::vector<double> picked(rows);
    for (int i = 0; i < rows; ++i) {
      const double place = ops::draw(seed_, ops::Purpose::gan_batch, first + i, pool_stream)[0] * 0x1p-32 *
                           running_sums_.back();
      picks[i] =
          static_cast<std::int32_t>(std::ranges::lower_bound(running_sums_, place) - running_sums_.begin());
      picked[i] = log_likelihoods_[picks[i]];
    }
    Arena arena(runtime_);
    const Index size = Index{rows} * ops::noise_stride(layout_.noise);
    T* kept = arena.zeros<T>(size);
    double* likelihoods = arena.upload(picked);
    runtime_.run(
        ops::DrawNoise<T>{{seed_, 0, pool_stream}, arena.upload(picks), rows, layout_.noise, hint_, kept});
    for (int move = 0; move < moves; ++move) {
      const ops::RowKeys keys{seed_, first, first_move_stream + move};
      const std::uint32_t redrawn = 1U << (30 - move % 2 * 2);  // a quarter, and a sixteenth
      runtime_.run(
          ops::DrawNoise<T>{keys, nullptr, rows, layout_.noise, hint_, generator_.noise(), kept, redrawn});
      generator_.run(rows);
      runtime_.run(ops::WeighNoise<T>{spans_, keys, rows, generator_.logits(), weighed_, likelihoods,
                                      layout_.noise, generator_.noise(), kept});
    }
    runtime_.run(ops::CopyWeights<T>{kept, generator_.noise(), size});
  }

  Runtime& runtime_;
  Layout layout_;
  std::uint64_t seed_;
  int hint_;
  Index pool_;
  Index piece_;
  Arena arena_;
  ops::TokenChooser<T> spans_;
  const std::int32_t* weighed_;
  Generator<T> generator_;
  std::vector<double> log_likelihoods_;
  std::vector<double> running_sums_;
};

}  // namespace

Table sample(Context& context, const Model& model, Index count, const Request& request) {
  return api_call("gan::sample", [&] {
    check_model(model);
    if (count < 0 || count > most_sampled_rows)
      fail(ErrorCode::invalid_argument, "the count is ", count, ", but must be from 0 to ",
           most_sampled_rows);
    if (request.first < 0 || request.first > std::numeric_limits<Index>::max() - count)
      fail(ErrorCode::invalid_argument, "the first row is ", request.first,
           ", but rows count from 0 to 2^63");
    const Given given = read_conditions(model, request.where);
    const Approach approach(model, given);
    const Index passes = approach.pool + count * (approach.pool > 0 ? moves + 1 : 1);
    const ActiveRuntime runtime(context, {static_cast<double>(passes) *
                                          seconds_for_a_row(model.options, std::ssize(model.calibration))});
    const Tokens tokens = count == 0
                              ? Tokens(0, std::ssize(model.columns))
                              : nn::in_precision(model.options.precision, [&]<class T>() {
                                  return Sampler<T>(*runtime, model, given, approach, request.seed, count)
                                      .draw(request.first, count);
                                });
    return decode(model, tokens, given, request.seed, request.first, runtime->traits().threads);
  });
}

}  // namespace lockstep::gan
