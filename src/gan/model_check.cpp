#include "gan/model_check.hpp"

#include <algorithm>

#include "core/archive.hpp"
#include "core/options.hpp"
#include "gan/encoding.hpp"
#include "gan/layout.hpp"

namespace lockstep::gan {

void check_model(const Model& model) {
  if (model.schema.inputs.empty()) fail(ErrorCode::invalid_argument, "the model has not been fitted");
  validate_options(Options(model.options).fields());
  check_columns(model);
  const Layout layout(model);
  if (layout.tokens() > most_tokens || layout.columns() > most_columns)
    fail_damaged("it has ", layout.tokens(), " tokens in ", layout.columns(), " columns");
  const auto fits = [](const Matrix<float>& matrix, const Layout::Shape& shape) {
    return matrix.rows() == shape.rows && matrix.columns() == shape.columns;
  };
  if (!std::ranges::equal(model.generator, layout.generator_shapes(), fits) ||
      !std::ranges::equal(model.critic, layout.critic_shapes(), fits) ||
      std::ssize(model.calibration) != layout.tokens()) {
    fail_damaged("its networks do not suit its columns and options");
  }
  const auto is_token = [&](std::int32_t token) { return token >= 0 && token < layout.tokens(); };
  if (!std::ranges::all_of(model.hints, is_token) || !std::ranges::all_of(model.exclusions, is_token) ||
      model.exclusions.size() % 2 != 0)
    fail_damaged("its hints or exclusions are not of its tokens");
}

}  // namespace lockstep::gan
