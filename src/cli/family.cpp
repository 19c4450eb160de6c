#include "cli/family.hpp"

#include <iostream>
#include <sstream>

#include "cli/messages.hpp"
#include "core/names.hpp"
#include "core/text.hpp"

namespace lockstep::cli {

std::vector<std::unique_ptr<Family>> all_families() {
  std::vector<std::unique_ptr<Family>> families;
  families.push_back(gbdt_family());
  families.push_back(cp_family());
  families.push_back(gmm_family());
  families.push_back(glm_family());
  families.push_back(svm_family());
  families.push_back(gru_family());
  families.push_back(gan_family());
  return families;
}

std::unique_ptr<Family> family_named(const std::string& name) {
  std::vector<std::string> names;
  for (auto& family : all_families()) {
    if (family->name() == name) return std::move(family);
    if (auto form = family->per_column(); form && form->name() == name) return form;
    names.push_back(family->name());
  }
  fail(ErrorCode::invalid_argument, "there is no family '", name, "' among ", join(names, ", "),
       suggestion(name, names));
}

std::unique_ptr<Family> open_model(const Arguments& arguments) {
  auto family = family_named(model_family(arguments.model));
  const auto refuse = [&](std::string_view flag) {
    fail(ErrorCode::invalid_argument, flag, " does not apply to ", arguments.model, ", which is a ",
         family->name(), " model");
  };
  for (const auto& [flag, kind] : arguments.data_flags) {
    if (kind != family->data_kind()) refuse(flag);
  }
  if (!arguments.offset.empty() && !family->has(Ability::offsets)) refuse("--offset");
  if (!arguments.weight.empty() && family->has(Ability::synthesis)) refuse("--weight");
  if (arguments.margins && !family->has(Ability::margins)) refuse("--margins");
  if (arguments.pooled && !family->has(Ability::texts)) refuse("--pooled");
  if (arguments.summary && !family->has(Ability::statistics)) refuse("--summary");
  family->load(arguments.model);
  return family;
}

Arguments with_policy_taken(Family& family, Arguments arguments) {
  std::erase_if(arguments.reading.missing,
                [&](const std::string& word) { return family.take_missing_policy(word); });
  return arguments;
}

void print_statistics(const Family& family) {
  std::istringstream table(family.statistics());
  for (std::string line; std::getline(table, line);) std::cout << printable(line) << '\n';
}

Column output_column(std::string name, const Matrix<double>& values, Index j) {
  std::vector<double> column(values.rows());
  for (Index i = 0; i < values.rows(); ++i) column[i] = values(i, j);
  return Column::numeric(std::move(name), std::move(column));
}

std::vector<Column> class_columns(const std::vector<std::string>& labels, std::vector<std::int32_t> likeliest,
                                  const Matrix<double>& probabilities) {
  std::vector<Column> columns{Column::categorical("prediction", std::move(likeliest), labels)};
  const Index implied = std::ssize(labels) - probabilities.columns();
  if (implied == 1) {
    std::vector<double> complement(probabilities.rows());
    for (Index i = 0; i < probabilities.rows(); ++i) complement[i] = 1 - probabilities(i);
    columns.push_back(Column::numeric("p_" + labels.front(), std::move(complement)));
  }
  for (Index j = 0; j < probabilities.columns(); ++j) {
    columns.push_back(output_column("p_" + labels.at(j + implied), probabilities, j));
  }
  return columns;
}

}  // namespace lockstep::cli
