// The tool's commands, and the command line that they share.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lockstep/context.hpp"
#include "lockstep/io.hpp"

namespace lockstep::cli {

enum class Exit { success = 0, failure = 1, bad_input = 2, interrupted = 130 };

enum class DataKind { table, tensor };

/// What only some families have, or only some of their models. With `synthesis`, a model imitates its table:
/// it reads dates as they are written, and takes centroids but no weights.
enum class Ability { training_on, offsets, margins, statistics, texts, state_dict, synthesis };

/// An empty string is a flag that was not given.
struct Arguments {
  Exit (*command)(const Arguments&) = nullptr;

  std::string family;
  std::vector<std::pair<std::string, std::string>> options;  ///< The family's, by name.
  std::string model;                                         ///< To use, or to train on from.
  std::string data;
  std::string labels;
  std::string mask;
  std::string vectors;
  std::string first_weights;
  std::string centroids;
  std::vector<std::string> valid;
  std::vector<std::string> valid_labels;
  std::string out;

  std::string target;
  std::string weight;
  std::string offset;
  std::vector<ColumnId> columns;
  std::vector<ColumnId> ignore;
  std::vector<ColumnId> keep;
  bool per_column = false;
  bool core_consistency = false;
  bool margins = false;
  bool pooled = false;
  bool summary = false;
  /// The flags given that suit one kind of data alone. Which a model takes is known once it is open.
  std::vector<std::pair<std::string, DataKind>> data_flags;

  std::string table;  ///< To export.
  Index rows = 0;     ///< To sample.
  std::vector<std::string> where;
  std::uint64_t seed = 0;

  ContextOptions context;
  io::ReadOptions reading;

  [[nodiscard]] std::vector<std::string> input_files() const {
    std::vector<std::string> files{model, data, labels, mask, vectors, first_weights, centroids};
    files.insert(files.end(), valid.begin(), valid.end());
    files.insert(files.end(), valid_labels.begin(), valid_labels.end());
    return files;
  }
};

/// Nothing where the user asked for help or the version, which this prints.
std::optional<Arguments> parse_arguments(int count, const char* const* words);

Exit fit(const Arguments& arguments);
Exit predict(const Arguments& arguments);
Exit evaluate(const Arguments& arguments);
Exit sample(const Arguments& arguments);
Exit export_model(const Arguments& arguments);
Exit inspect(const Arguments& arguments);
Exit list_devices(const Arguments& arguments);

}  // namespace lockstep::cli
