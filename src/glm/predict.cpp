#include "core/context.hpp"
#include "glm/family.hpp"
#include "linear/fetch.hpp"
#include "linear/row_scorer.hpp"
#include "linear/training.hpp"
#include "ops/common.hpp"
#include "ops/linear.hpp"

namespace lockstep {
namespace glm {
namespace {

/// Those that were given, or else the table's column of the name that the fit's had.
Values offsets_for(const Model& model, const Source& x, const Values& given) {
  if (given.given() && !model.offset)
    fail(ErrorCode::invalid_argument, "offsets were given, but the model was fitted without");
  if (given.given() || !model.offset) return given;
  if (x.columns() > 0 && x.table_column(0) != nullptr) {
    const Field& field = *model.offset;
    const ColumnNames names = x.names();
    const bool by_name = names.named() && !field.name.empty();
    const Index column = by_name                             ? names.find(field.name).value_or(-1)
                         : x.columns() == model.schema.width ? field.position
                                                             : -1;
    if (column >= 0 && column < x.columns()) return *x.table_column(column);
  }
  fail(ErrorCode::invalid_argument, "the model was fitted with offsets, and needs them here too",
       model.offset->name.empty() ? "" : concat(": there is no column '", model.offset->name, "'"));
}

ops::Margins view_of(const Array<double>& values, const Model& model, ops::Link link) {
  return {values.data(), model.outputs(), 1, static_cast<int>(model.outputs()),
          model.outputs() > 1 ? ops::Link::softmax : link};
}

/// With the offsets added.
Array<double> margins_of(Runtime& runtime, const Model& model, const Source& x, const Values& offsets) {
  const Array<double> added = linear::read_offsets(runtime, offsets_for(model, x, offsets), x.rows(),
                                                   model.options.missing == Missing::drop);
  Array<double> margins = linear::margins_of(runtime, fitted(model), x);
  if (model.offset) runtime.run(ops::MakeMeans{Link::identity, added.data(), x.rows(), margins.data()});
  return margins;
}

class GlmScorer final : public ScorerOf<GlmScorer> {
 public:
  explicit GlmScorer(const Model& model)
      : ScorerOf(std::ssize(model.schema.inputs) + (model.offset ? 1 : 0), model.outputs()),
        margins_(fitted(model)),
        link_(model.options.link),
        has_offset_(model.offset.has_value()) {}

  template <class T>
  void score(std::span<const T> row, std::span<double> out) const {
    margins_.find_margins(row, out);
    if (has_offset_) out[0] += margins_.number(row.back(), offset_label_, ops::not_a_number);
    if (outputs > 1)
      return ops::Margins{out.data(), 0, 1, static_cast<int>(outputs), ops::Link::softmax}
          .replace_by_responses(0);
    out[0] = ops::mean_at(link_, out[0]).value;
  }

 private:
  linear::RowScorer margins_;
  Link link_;
  bool has_offset_;
  std::string offset_label_ = "the offset";
};

}  // namespace

Matrix<double> predict(Context& context, const Model& model, const Features& x, Output output,
                       const Values& offsets) {
  return api_call("glm::predict", [&] {
    check_model(model);
    const Source source(x);
    const ActiveRuntime runtime(context, {0, source.on_device() || Source(offsets).on_device()});
    const Array<double> values = margins_of(*runtime, model, source, offsets);
    if (output == Output::response && model.outputs() > 1) {
      runtime->run(ops::ApplyLink{view_of(values, model, {}), source.rows()});
    } else if (output == Output::response && model.options.link != Link::identity) {
      runtime->run(ops::MakeMeans{model.options.link, nullptr, source.rows(), values.data()});
    }
    return linear::download(*runtime, values, source.rows(), model.outputs());
  });
}

std::vector<Score> evaluate(Context& context, const Model& model, const Dataset& data,
                            const Values& offsets) {
  return api_call("glm::evaluate", [&] {
    check_model(model);
    linear::check_shapes(data);
    const Source source(data.x);
    const ActiveRuntime runtime(context, {0, on_device(data) || Source(offsets).on_device()});
    const Options& options = model.options;
    const linear::Observations observations(*runtime, model.schema.target, label_range(options), data, {},
                                            options.missing == Missing::drop);
    const Array<double> values = margins_of(*runtime, model, source, offsets);
    const bool classifies = model.schema.target.categorical;
    const bool stays_linear = classifies && options.link == Link::logit;
    const ops::Margins margins =
        view_of(values, model, stays_linear ? ops::Link::sigmoid : ops::Link::identity);
    linear::drop_unscored(*runtime, margins, observations);

    const ops::RowSet rows{source.rows()};
    const double weight = observations.summarise(rows).weight;
    const ops::FittedRows fit{row_loss(options, observations.view(), model.outputs()), rows, values.data()};
    const double deviance = linear::fetch<ops::SumResiduals>(*runtime, fit).at[0];
    if (!stays_linear) runtime->run(ops::MakeMeans{options.link, nullptr, rows.count, values.data()});
    std::vector<Score> scores = linear::score(
        *runtime, classifies ? Levels{"auc", "logloss", "accuracy"} : Levels{"rmse"}, margins, observations);
    scores.insert(scores.begin(), {{"deviance", deviance}, {"mean_deviance", deviance / weight}});
    return scores;
  });
}

}  // namespace glm

Predictor::Predictor(const glm::Model& model)
    : scorer_(api_call("Predictor", [&] {
        glm::check_model(model);
        return std::make_shared<const glm::GlmScorer>(model);
      })) {}

}  // namespace lockstep
