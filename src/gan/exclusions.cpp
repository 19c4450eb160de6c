#include "gan/exclusions.hpp"

#include <algorithm>

namespace lockstep::gan {

std::vector<std::int32_t> find_exclusions(const Layout& layout, const std::vector<std::int32_t>& counts) {
  constexpr double least_expected_rows = 20;  // of which chance leaves none once in 500 million pairs
  constexpr std::size_t most_exclusions = 1 << 14;
  const auto count = [&](Index a, Index b) { return static_cast<double>(counts[a * layout.tokens() + b]); };
  double rows = 0;
  for (int j = 0; j < layout.starts[1]; ++j) rows += count(j, j);
  std::vector<std::tuple<double, std::int32_t, std::int32_t>> found;
  for (int c = 1; c < layout.columns(); ++c) {
    for (int a = layout.starts[c]; a < layout.starts[c + 1]; ++a) {
      for (int b = 0; b < layout.starts[c]; ++b) {
        if (count(a, b) > 0) continue;
        const double expected = count(a, a) * count(b, b) / rows;
        if (expected >= least_expected_rows) found.emplace_back(-expected, a, b);
      }
    }
  }
  std::ranges::sort(found);
  found.resize(std::min(found.size(), most_exclusions));
  std::vector<std::int32_t> pairs;
  for (const auto& [expected, a, b] : found) pairs.insert(pairs.end(), {a, b});
  return pairs;
}

template <class T>
ops::TokenChooser<T> upload_chooser(Arena& arena, const Model& model, const Layout& layout,
                                    const std::vector<std::int32_t>& given) {
  std::vector<std::uint32_t> bits(
      model.exclusions.empty() ? 0 : ops::divide_up(Index{layout.tokens()} * layout.tokens(), 32));
  std::vector<std::array<std::int32_t, 2>> suspects;
  for (std::size_t i = 0; i < model.exclusions.size(); i += 2) {
    const std::int32_t a = model.exclusions[i];
    const std::int32_t b = model.exclusions[i + 1];
    for (const int bit : {a * layout.tokens() + b, b * layout.tokens() + a}) bits[bit / 32] |= 1U << bit % 32;
    suspects.push_back({layout.column_of(a), layout.column_of(b)});
  }
  std::ranges::sort(suspects);
  suspects.erase(std::unique(suspects.begin(), suspects.end()), suspects.end());
  return {layout.upload_spans<T>(arena), arena.upload(bits),
          reinterpret_cast<const std::int32_t*>(arena.upload(suspects)), static_cast<int>(suspects.size()),
          arena.upload(given)};
}

template ops::TokenChooser<float> upload_chooser(Arena&, const Model&, const Layout&,
                                                 const std::vector<std::int32_t>&);
template ops::TokenChooser<double> upload_chooser(Arena&, const Model&, const Layout&,
                                                  const std::vector<std::int32_t>&);

}  // namespace lockstep::gan
