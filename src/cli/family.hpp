// What the commands need of a model family. A new family is one file under families/, and an entry
// in family.cpp.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "lockstep/model_file.hpp"
#include "lockstep/options.hpp"
#include "lockstep/report.hpp"

namespace lockstep::cli {

/// A view of one of a model's vectors or row-major matrices, to export.
struct Parameter {
  std::string name;
  std::vector<Index> shape;
  std::span<const double> values;
  std::string heading{};  ///< In CSV. A matrix's columns add their positions to it.
};

struct NamedTable {
  std::string name;
  Table table;
};

/// A family's options, and its model once one is loaded or fitted.
class Family {
 public:
  virtual ~Family() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::string summary() const = 0;
  /// What a fit counts, such as "round".
  [[nodiscard]] virtual std::string step_name() const = 0;
  [[nodiscard]] virtual DataKind data_kind() const = 0;
  /// Whether a fit learns to predict one column from the others.
  [[nodiscard]] virtual bool has_target() const { return false; }
  /// The family that --per-column fits instead, if there is one.
  [[nodiscard]] virtual std::unique_ptr<Family> per_column() const { return nullptr; }
  [[nodiscard]] virtual bool has(Ability ability) const { return ability == Ability::training_on; }
  virtual std::vector<Option> options() = 0;
  /// --missing lists the spellings of a missing cell. Where `word` is instead a value of the family's own
  /// option of that name, this sets it, for the fit or the loaded model, and returns true.
  virtual bool take_missing_policy(const std::string& /*word*/) { return false; }

  /// Takes the model's options too, so that a fit trains on from it.
  virtual void load(const std::filesystem::path& path) = 0;
  virtual void save(const std::filesystem::path& path) const = 0;

  /// These read the files that the arguments name. A fit ends in fit_and_save().
  virtual Exit fit_files(Context& context, const Arguments& arguments) = 0;
  [[nodiscard]] virtual std::vector<Column> predict_files(Context& context,
                                                          const Arguments& arguments) const = 0;
  [[nodiscard]] virtual std::vector<Score> evaluate_files(Context& context,
                                                          const Arguments& arguments) const = 0;

  /// What was fitted to what, in one line.
  [[nodiscard]] virtual std::string headline() const = 0;
  /// One more line for the summary of a fit, or nothing.
  [[nodiscard]] virtual std::string remark() const { return {}; }
  [[nodiscard]] virtual const FitReport& report() const = 0;
  [[nodiscard]] virtual std::string describe() const = 0;
  /// The table of a family with Ability::statistics.
  [[nodiscard]] virtual std::string statistics() const { return {}; }
  /// Whether a fit ends by printing that table.
  [[nodiscard]] virtual bool has_standard_errors() const { return false; }
  /// None where the family has nothing to export.
  [[nodiscard]] virtual std::vector<Parameter> parameters() const { return {}; }
  /// Where there are any, they and not the parameters are what CSV export writes: by default, the first.
  [[nodiscard]] virtual std::vector<NamedTable> tables() const { return {}; }
  /// What a family with Ability::state_dict exports instead.
  virtual void write_state_dict(const std::filesystem::path& /*path*/) const {}
};

/// The part that is the same in every family.
template <class Model, class Base = Family>
class FamilyOf : public Base {
 public:
  std::vector<Option> options() override { return settings.fields(); }
  void load(const std::filesystem::path& path) override {
    model = std::make_unique<Model>(lockstep::load<Model>(path));
    settings = model->options;
  }
  void save(const std::filesystem::path& path) const override { lockstep::save(*model, path); }
  [[nodiscard]] const FitReport& report() const override { return model->report; }
  [[nodiscard]] std::string describe() const override { return lockstep::describe(*model); }

 protected:
  decltype(Model::options) settings;
  std::unique_ptr<Model> model;
};

std::unique_ptr<Family> gbdt_family();
std::unique_ptr<Family> cp_family();
std::unique_ptr<Family> gmm_family();
std::unique_ptr<Family> glm_family();
std::unique_ptr<Family> svm_family();
std::unique_ptr<Family> gru_family();
std::unique_ptr<Family> gan_family();

/// Those that `fit` names.
std::vector<std::unique_ptr<Family>> all_families();
/// Their per-column forms too, as model files name them.
std::unique_ptr<Family> family_named(const std::string& name);
/// The family that wrote the file, with the model loaded. Throws if a flag does not suit it.
std::unique_ptr<Family> open_model(const Arguments& arguments);
/// The arguments less the words of --missing that the family takes as its policy.
Arguments with_policy_taken(Family& family, Arguments arguments);
/// Writes family.statistics() to standard output.
void print_statistics(const Family& family);

/// Runs `fit`, which leaves its model in `family`, under a progress line and Ctrl-C. Then saves the model.
Exit fit_and_save(const Family& family, const Context& context, const std::string& out,
                  const std::function<void(const ProgressCallback&)>& fit);

/// A column of `values`, as predict() returns it.
Column output_column(std::string name, const Matrix<double>& values, Index j);

/// "prediction", then "p_<label>" for each class. A single probability is that of the second class.
std::vector<Column> class_columns(const std::vector<std::string>& labels, std::vector<std::int32_t> likeliest,
                                  const Matrix<double>& probabilities);

}  // namespace lockstep::cli
