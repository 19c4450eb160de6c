// What follows from a GLM's family and link.
#pragma once

#include "linear/scoring.hpp"
#include "lockstep/glm.hpp"
#include "ops/linear/row_loss.hpp"

namespace lockstep::glm {

std::string family_name(Options options);
std::string link_name(Options options);

/// Settles the family, the link and the target's classes. Throws where they do not suit each other.
void settle_family(Runtime& runtime, const Values& y, Options& options, Field& target);

linear::LabelRange label_range(const Options& options);
ops::RowLoss row_loss(const Options& options, const ops::Labelled& y, Index outputs);

/// Whether some margins give means that the family cannot have.
bool can_leave_range(const Options& options);

/// Whether the variance has a factor that the data must give.
bool has_dispersion(Family family);

inline linear::Fitted fitted(const Model& model) {
  return {model.schema, model.coefficients, model.term_means, model.options.missing};
}

/// Throws unless the model's parts agree.
void check_model(const Model& model);

}  // namespace lockstep::glm
