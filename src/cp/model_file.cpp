#include "core/model_file.hpp"

#include "cp/components.hpp"

namespace lockstep {

template <>
struct ModelFormat<cp::Model> {
  static constexpr const char* family = "cp";
  static constexpr int version = 1;

  static void put(Archive& archive, const cp::Model& model) {
    cp::check_model(model);
    put_options(archive, cp::Options(model.options).fields());
    put_report(archive, model.report);
    archive.put("shape", model.shape());
    archive.put("weights", model.weights);
    archive.put_lists("factors", collect<std::span<const double>>(model.factors, &Matrix<double>::values));
    archive.put("fit", std::vector{model.relative_error, model.loss, model.rank_deficient ? 1.0 : 0.0});
    archive.put("restart_losses", model.restart_losses);
  }

  static cp::Model get(const Archive& archive) {
    const auto fit = archive.get<double>("fit", 3);
    cp::Model model{.weights = archive.get<double>("weights"),
                    .relative_error = fit[0],
                    .loss = fit[1],
                    .restart_losses = archive.get<double>("restart_losses"),
                    .rank_deficient = fit[2] != 0,
                    .report = get_report(archive)};
    get_options(archive, model.options.fields());
    for (const auto& values : archive.get_lists<std::vector<double>>("factors")) {
      if (model.rank() == 0 || std::ssize(values) % model.rank() != 0)
        fail_damaged("its factors and weights do not agree");
      std::ranges::copy(values,
                        model.factors.emplace_back(std::ssize(values) / model.rank(), model.rank()).data());
    }
    if (model.shape() != archive.get<Index>("shape"))
      fail_damaged("its factors, weights and shape do not agree");
    try {
      cp::check_model(model);
    } catch (const Error& error) {
      fail_damaged(error.what());
    }
    return model;
  }

  static Json json(const cp::Model& model) {
    cp::check_model(model);
    return {{"shape", model.shape()},
            {"rank", model.rank()},
            {"weights", model.weights},
            {"relative_error", model.relative_error},
            {"loss", model.loss},
            {"restart_losses", model.restart_losses},
            {"rank_deficient", model.rank_deficient},
            {"options", options_json(cp::Options(model.options).fields())},
            {"report", report_json(model.report)}};
  }
};

LOCKSTEP_MODEL_FILE(cp::Model);

}  // namespace lockstep
