// What the commands need of a model family. A new family is one file under families/, and an entry
// in family.cpp.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "lockstep/context.hpp"
#include "lockstep/data.hpp"
#include "lockstep/model_file.hpp"
#include "lockstep/options.hpp"
#include "lockstep/report.hpp"
#include "lockstep/schema.hpp"

namespace lockstep::cli {

struct FitInputs {
  Dataset training;
  std::vector<ColumnId> ignore;
  std::vector<Dataset> validation;
  ProgressCallback on_progress;
};

/// A family's options, and its model once one is loaded or fitted.
class Family {
 public:
  virtual ~Family() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual std::string summary() const = 0;
  /// What a fit counts, such as "round".
  [[nodiscard]] virtual std::string step_name() const = 0;
  virtual std::vector<Option> options() = 0;

  /// Takes the model's options too, so that fit() trains on from it.
  virtual void load(const std::filesystem::path& path) = 0;
  virtual void fit(Context& context, const FitInputs& inputs) = 0;

  virtual void save(const std::filesystem::path& path) const = 0;
  [[nodiscard]] virtual const Schema& schema() const = 0;
  [[nodiscard]] virtual const FitReport& report() const = 0;
  [[nodiscard]] virtual std::string describe() const = 0;
  [[nodiscard]] virtual std::vector<Column> predict(Context& context, const Features& x) const = 0;
  [[nodiscard]] virtual std::vector<Score> evaluate(Context& context, const Dataset& data) const = 0;
};

/// The part that is the same in every family.
template <class Model>
class FamilyOf : public Family {
 public:
  std::vector<Option> options() override { return settings.fields(); }
  void load(const std::filesystem::path& path) override {
    model = std::make_unique<Model>(lockstep::load<Model>(path));
    settings = model->options;
  }
  void save(const std::filesystem::path& path) const override { lockstep::save(*model, path); }
  [[nodiscard]] const Schema& schema() const override { return model->schema; }
  [[nodiscard]] const FitReport& report() const override { return model->report; }
  [[nodiscard]] std::string describe() const override { return lockstep::describe(*model); }

 protected:
  decltype(Model::options) settings;
  std::unique_ptr<Model> model;
};

std::unique_ptr<Family> gbdt_family();

std::vector<std::unique_ptr<Family>> all_families();
std::unique_ptr<Family> family_named(const std::string& name);
/// The family that wrote the file, with the model loaded.
std::unique_ptr<Family> open_model(const std::filesystem::path& path);

/// A column of `values`, as predict() returns it.
Column output_column(std::string name, const Matrix<double>& values, Index j);

/// "prediction", then "p_<label>" for each class. A single probability is that of the second class.
std::vector<Column> class_columns(const std::vector<std::string>& labels, std::vector<std::int32_t> likeliest,
                                  const Matrix<double>& probabilities);

}  // namespace lockstep::cli
