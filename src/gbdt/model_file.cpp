#include "core/model_file.hpp"

#include "gbdt/model_check.hpp"

namespace lockstep {

using gbdt::Leaf;
using gbdt::Model;
using gbdt::Split;
using gbdt::Tree;

template <>
struct ModelFormat<Model> {
  static constexpr const char* family = "gbdt";
  static constexpr int version = 1;

  /// Calls visit(name, member, stored type) for each vector of the splits and of the leaves.
  template <class VisitSplits, class VisitLeaves>
  static void for_each_vector(const VisitSplits& splits, const VisitLeaves& leaves) {
    splits("splits.input", &Split::input, std::int32_t{});
    splits("splits.threshold", &Split::threshold, double{});
    splits("splits.missing_left", &Split::missing_left, std::uint8_t{});
    splits("splits.left", &Split::left, std::int32_t{});
    splits("splits.right", &Split::right, std::int32_t{});
    splits("splits.gain", &Split::gain, double{});
    leaves("leaves.value", &Leaf::value, double{});
    leaves("leaves.hessian", &Leaf::hessian, double{});
  }

  static void put(Archive& archive, const Model& model) {
    gbdt::check_model(model);
    put_options(archive, gbdt::Options(model.options).fields());
    put_schema(archive, model.schema);
    put_report(archive, model.report);
    archive.put("base_scores", model.base_scores);
    archive.put("trees.splits",
                collect<Index>(model.trees, [](const Tree& tree) { return tree.splits.size(); }));
    std::vector<const Split*> splits;
    std::vector<const Leaf*> leaves;
    for (const Tree& tree : model.trees) {
      for (const Split& split : tree.splits) splits.push_back(&split);
      for (const Leaf& leaf : tree.leaves) leaves.push_back(&leaf);
    }
    const auto writer = [&](const auto& items) {
      return [&]<class T>(const char* name, auto member, T) { archive.put(name, collect<T>(items, member)); };
    };
    for_each_vector(writer(splits), writer(leaves));
    archive.put_lists("splits.categories", collect<std::vector<std::int32_t>>(splits, &Split::categories));
  }

  static Model get(const Archive& archive) {
    Model model{{}, get_schema(archive), archive.get<double>("base_scores"), {}, get_report(archive)};
    get_options(archive, model.options.fields());
    std::vector<Index> sizes = archive.get<Index>("trees.splits");
    std::vector<Split> splits;
    for (auto& categories : archive.get_lists<std::vector<std::int32_t>>("splits.categories")) {
      splits.push_back({.categories = std::move(categories)});
    }
    std::vector<Leaf> leaves(splits.size() + sizes.size());
    const auto reader = [&](auto& items) {
      return [&]<class T>(const char* name, auto member, T) {
        const std::vector<T> values = archive.get<T>(name, std::ssize(items));
        for (std::size_t i = 0; i < items.size(); ++i) items[i].*member = values[i];
      };
    };
    for_each_vector(reader(splits), reader(leaves));

    auto tree_splits = Archive::cut_into_lists<std::vector<Split>>("splits", std::move(splits), sizes);
    for (Index& size : sizes) ++size;
    auto tree_leaves = Archive::cut_into_lists<std::vector<Leaf>>("leaves", std::move(leaves), sizes);
    for (std::size_t t = 0; t < sizes.size(); ++t)
      model.trees.push_back({std::move(tree_splits[t]), std::move(tree_leaves[t])});
    if (model.base_scores.empty()) fail_damaged("it has no outputs");
    gbdt::check_model(model);
    return model;
  }

  static Json json(const Model& model) {
    gbdt::check_model(model);
    Json schema = schema_json(model.schema);
    std::vector<std::pair<Index, double>> uses(model.schema.inputs.size());
    std::size_t leaves = 0;
    for (const Tree& tree : model.trees) {
      leaves += tree.leaves.size();
      for (const Split& split : tree.splits) {
        ++uses[split.input].first;
        uses[split.input].second += split.gain;
      }
    }
    for (std::size_t i = 0; i < uses.size(); ++i)
      schema["inputs"][i].update({{"splits", uses[i].first}, {"gain", uses[i].second}});
    return {{"rounds", model.rounds()},
            {"trees", model.trees.size()},
            {"leaves", leaves},
            {"base_scores", model.base_scores},
            {"options", options_json(gbdt::Options(model.options).fields())},
            {"target", schema["target"]},
            {"inputs", schema["inputs"]},
            {"report", report_json(model.report)}};
  }
};

LOCKSTEP_MODEL_FILE(Model);

}  // namespace lockstep
