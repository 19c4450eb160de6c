// Synthetic tables from a generative adversarial network. This is not differential privacy. docs/gan.md is
// the guide.
#pragma once

#include "lockstep/context.hpp"
#include "lockstep/gan/model.hpp"

namespace lockstep::gan {

struct FitExtras {
  std::vector<ColumnId> ignore{};  ///< Columns to leave out.
  /// Mixtures for some numeric columns, as gmm::centroids gives them. Those columns are encoded by them.
  const Table* centroids = nullptr;
  /// Trains on from a copy of this model, whose columns, encoding, sizes and held-out rows hold.
  const Model* start = nullptr;
  ProgressCallback on_progress{};
};

LOCKSTEP_API Model fit(Context& context, const Table& table, const Options& options = {},
                       const FitExtras& extras = {});

/// A column's value in every row, written as a sample would have it. Empty text asks for a missing cell.
struct Condition {
  ColumnId column;
  std::string value;
};

struct Request {
  std::uint64_t seed = 0;
  /// The seed keys an endless sequence of rows, so a large sample can come in pieces.
  Index first = 0;
  std::vector<Condition> where{};
};

/// Columns of the names and kinds that the model was fitted on.
LOCKSTEP_API Table sample(Context& context, const Model& model, Index count, const Request& request = {});

/// Compares a sample with real rows that the model has not seen. With the `training` rows it measures
/// nearness too.
LOCKSTEP_API Quality evaluate(Context& context, const Model& model, const Table& held_out,
                              const Table* training = nullptr, std::uint64_t seed = 0);

}  // namespace lockstep::gan
