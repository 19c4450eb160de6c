// A GRU in its model file, and in a state_dict.
#include "core/archive.hpp"
#include "core/files.hpp"
#include "gru/exchange_tensors.hpp"
#include "io/files.hpp"
#include "support/checks.hpp"
#include "text/word_table.hpp"

namespace lockstep::test {
namespace {

using enum ErrorCode;
using gru::Model;
using gru::Role;
using gru::StateDict;
using Tensors = Safetensors::Tensors;

Matrix<float> filled(Index rows, Index columns) {
  Matrix<float> matrix(rows, columns);
  for (Index i = 0; i < rows * columns; ++i)
    matrix.data()[i] = std::sin(static_cast<float>(i * i + 7 * rows + columns));
  return matrix;
}

/// Two layers of two units each way, over three numbers at each step.
StateDict state_with(Index outputs, Index words) {
  StateDict state{
      {words > 0 ? filled(words, 3) : Matrix<float>(), {}, filled(outputs, 4), filled(outputs, 1)}, true};
  for (Index i = 0; i < 4; ++i) {
    state.weights.cells.push_back({filled(6, i < 2 ? 3 : 4), filled(6, 2), filled(6, 1), filled(6, 1)});
    state.weights.cells[i].input_bias(i) += 1;
  }
  for (Index i = 0; i < words; ++i) state.words.push_back(concat("\"é\\", i));
  return state;
}

Model scaled_series_model() {
  Model model = gru::make_model(state_with(1, 0), {}, {.precision = Precision::float64});
  model.input_scaling = {{1, 2}, {-3, 0.5}, {0, 7}};
  model.target_scaling = {100, 20};
  return model;
}

class GruFiles : public WithFolder {
 protected:
  /// The state's tensors with the modules' names changed.
  static Tensors tensors_of(const StateDict& state, const std::map<std::string, std::string>& prefixes = {}) {
    Tensors tensors;
    gru::for_each_named(state.weights, 2,
                        [&](const std::string& name, const Matrix<float>& weight, Role role) {
                          const std::size_t dot = name.find('.');
                          const auto prefix = prefixes.find(name.substr(0, dot));
                          tensors[prefix == prefixes.end() ? name : prefix->second + name.substr(dot + 1)] =
                              gru::tensor_of(weight, role);
                        });
    return tensors;
  }
  static StoredTensor tensor(Index rows, Index columns) {
    return gru::tensor_of(filled(rows, columns), Role::matrix);
  }

  [[nodiscard]] StateDict through_file(const Tensors& tensors) const {
    replace_file(path, safetensors_bytes({}, tensors));
    return gru::read_state_dict(path);
  }

  const StateDict state = state_with(3, 5);
  Model model = gru::make_model(state, {"a", "b", "c"}, {.unknown = gru::Unknown::mean});
  std::filesystem::path path = folder / "gru.safetensors";
};

TEST_F(GruFiles, AModelKeepsEveryPart) {
  model.coverage = {6, 5, 4, 3, 2, 1, {{"private", 1}}};
  model.best_epoch = 7;
  model.open_ids = true;
  for (const Model& saved : {model, scaled_series_model()}) {
    save(saved, path);
    const auto loaded = load<Model>(path);
    EXPECT_TRUE(loaded.weights == saved.weights && loaded.schema == saved.schema &&
                loaded.open_ids == saved.open_ids && loaded.input_scaling == saved.input_scaling &&
                loaded.target_scaling == saved.target_scaling);
    EXPECT_EQ(text::word_list(loaded.words), text::word_list(saved.words));
    EXPECT_EQ(describe(loaded), describe(saved));
    EXPECT_TRUE(loaded.coverage.commonest_unknown.empty());
  }
  EXPECT_THAT(describe(model), mentions("\"parameters\": 195", "\"known_tokens\": 3", "\"best_epoch\": 7"));
  EXPECT_EQ(Archive::read(path).tensor("gru.weight_ih_l1_reverse", "F32").shape, (std::vector<Index>{6, 4}));
}

TEST_F(GruFiles, ADamagedModelIsRefused) {
  const auto is_refused = [&](std::string_view reason, const std::function<void(Archive&)>& change) {
    Archive archive(to_bytes(model));
    change(archive);
    EXPECT_TRUE(refuses(damaged_model, {reason}, [&] { from_bytes<Model>(archive.bytes()); }));
  };
  is_refused("'gru.weight_hh_l1' is 2 x 6",
             [](Archive& a) { a.put_tensor("gru.weight_hh_l1", tensor(2, 6)); });
  is_refused("'output.bias' has 2 dimensions", [](Archive& a) { a.put_tensor("output.bias", tensor(3, 1)); });
  is_refused("5 words and 4 vectors", [](Archive& a) { a.put_tensor("embedding.weight", tensor(5, 3)); });
  is_refused("no 'gru.weight_ih_l2'", [](Archive& a) { a.put_text("options", R"({"layers": 3})"); });
  is_refused("scale", [](Archive& a) { a.put("target_scaling.scale", std::vector{0.0}); });
  is_refused("columns", [](Archive& a) { a.put("schema.width", std::vector<Index>{0}); });
  is_refused("tokeniser's version is 2", [](Archive& a) { a.put_text("tokeniser_version", "2"); });
  Matrix<float> bias(3, 1);
  bias(2) = NAN;
  is_refused("not finite",
             [&](Archive& a) { a.put_tensor("output.bias", gru::tensor_of(bias, Role::bias)); });

  Safetensors content = parse_safetensors(to_bytes(model)).value_or(Safetensors{});
  content.tensors.at("output.weight").shape = {4, 3};
  EXPECT_TRUE(refuses(damaged_model, {"checksum"},
                      [&] { from_bytes<Model>(safetensors_bytes(content.texts, content.tensors)); }));
  model.weights.output_bias = bias;
  EXPECT_TRUE(refuses(damaged_model, {"not finite"}, [&] { save(model, path); }));
  EXPECT_TRUE(refuses(invalid_argument, {"not been fitted"}, [&] { save(Model{}, path); }));
}

TEST_F(GruFiles, AStateDictComesBackWithAllThatScoringNeeds) {
  model.weights.vectors(5, 1) = 9;  // as if the unknown token's vector were tuned
  model.options.pooling = gru::Pooling::last;
  gru::write_state_dict(model, path);
  const StateDict back = gru::read_state_dict(path);
  EXPECT_TRUE(back.weights == state.weights && back.bidirectional && back.words == state.words);
  EXPECT_TRUE(to_bytes(gru::make_model(back, {}, back.options.value_or(gru::Options{}))) == to_bytes(model));
  EXPECT_TRUE(refuses(damaged_model, {"not a lockstep model"}, [&] { load<Model>(path); }));
}

TEST_F(GruFiles, AStateDictHasTheScalingFoldedIn) {
  const Model scaled = scaled_series_model();
  gru::write_state_dict(scaled, path);
  const Model folded = gru::make_model(gru::read_state_dict(path), {}, scaled.options);
  Context context("cpu");
  const std::vector<Index> offsets{0, 4};
  const Matrix<float> steps = filled(4, 3);
  const gru::Series x{offsets, steps};
  EXPECT_NEAR(gru::predict(context, folded, x)(0), gru::predict(context, scaled, x)(0), 1e-4);
}

TEST_F(GruFiles, ModulesAreFoundUnderAnyNameAndMayBeAbsent) {
  Tensors tensors = tensors_of(state, {{"embedding", "net.z."}, {"gru", ""}, {"output", "head.0."}});
  tensors["steps"] = {"I64", {}, std::vector<std::byte>(8)};
  EXPECT_TRUE(through_file(tensors).weights == state.weights);

  std::erase_if(tensors, [](const auto& entry) { return entry.first.find("bias") != std::string::npos; });
  const StateDict unbiased = through_file(tensors);
  EXPECT_TRUE(unbiased.weights.cells[3].input_bias == Matrix<float>(6, 1) &&
              unbiased.weights.output_bias == Matrix<float>(3, 1));
  tensors.erase("head.0.weight");
  EXPECT_TRUE(refuses(invalid_argument, {"no output layer"},
                      [&] { gru::make_model(through_file(tensors), {}, {}); }));
  EXPECT_TRUE(through_file({{"weight", tensor(5, 3)}}).weights.vectors == filled(5, 3));
}

TEST_F(GruFiles, EveryFloatingTypeIsRead) {
  const auto read = [&](const char* type, auto value) {
    const auto bytes = std::as_bytes(std::span(&value, 1));
    return through_file({{"weight", {type, {1, 1}, {bytes.begin(), bytes.end()}}}}).weights.vectors(0);
  };
  EXPECT_EQ(read("F64", -1.5), -1.5F);
  EXPECT_EQ(read("F16", std::uint16_t{0xBE00}), -1.5F);
  EXPECT_EQ(read("BF16", std::uint16_t{0xBFC0}), -1.5F);
  EXPECT_TRUE(refuses(invalid_data, {"not finite"}, [&] { read("F16", std::uint16_t{0x7C00}); }));
  EXPECT_TRUE(refuses(invalid_data, {"I32"}, [&] { read("I32", 1); }));
}

TEST_F(GruFiles, OtherNetworksAndFilesAreRefusedByName) {
  const auto with = [&](const std::string& name, Index rows, Index columns) {
    Tensors tensors = tensors_of(state);
    tensors[name] = tensor(rows, columns);
    return [=, this] { (void)through_file(tensors); };
  };
  EXPECT_TRUE(refuses(invalid_data, {"'gru.weight_hh_l0'", "LSTM"}, with("gru.weight_hh_l0", 8, 2)));
  EXPECT_TRUE(
      refuses(invalid_data, {"'gru.weight_hh_l0' and 'rnn.weight_hh_l0'"}, with("rnn.weight_hh_l0", 6, 2)));
  EXPECT_TRUE(refuses(invalid_data, {"'fc.weight' or 'output.weight'"}, with("fc.weight", 2, 4)));
  EXPECT_TRUE(refuses(invalid_data, {"'fc2.weight' is no part"}, with("fc2.weight", 2, 9)));
  EXPECT_TRUE(refuses(invalid_data, {"no 'gru.weight_ih_l2'"}, with("gru.weight_hh_l2", 6, 2)));
  EXPECT_TRUE(
      refuses(invalid_argument, {"'gru.weight_ih_l1' is 6 x 2", "6 x 4"}, with("gru.weight_ih_l1", 6, 2)));
  const Tensors square{
      {"weight_ih_l0", tensor(6, 2)}, {"weight_hh_l0", tensor(6, 2)}, {"a.weight", tensor(5, 2)}};
  EXPECT_TRUE(refuses(invalid_data, {"'a.weight' could be"}, [&] { (void)through_file(square); }));

  save(model, path);
  EXPECT_TRUE(refuses(invalid_argument, {"lockstep model"}, [&] { gru::read_state_dict(path); }));
  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 1);
  EXPECT_TRUE(refuses(damaged_model, {path.native(), "cut short"}, [&] { gru::read_state_dict(path); }));
  EXPECT_TRUE(refuses(damaged_model, {"save_file"},
                      [&] { gru::read_state_dict(write("a.pt", "PK\x03\x04 pickled")); }));
}

TEST_F(GruFiles, OutputsFollowTheirLabelsIntoAscendingOrder) {
  const Model three = gru::make_model(state, {"10", "2", "9"}, {});
  EXPECT_THAT(three.schema.target.levels, testing::ElementsAre("2", "9", "10"));
  for (Index k = 0; k < 3; ++k) {
    EXPECT_TRUE(std::ranges::equal(three.weights.output.row(k), state.weights.output.row((k + 1) % 3)));
    EXPECT_EQ(three.weights.output_bias(k), state.weights.output_bias((k + 1) % 3));
  }
  const StateDict two = state_with(2, 5);
  const float lead = two.weights.output(1, 3) - two.weights.output(0, 3);
  EXPECT_EQ(gru::make_model(two, {"ham", "spam"}, {}).weights.output(0, 3), lead);
  EXPECT_EQ(gru::make_model(two, {"spam", "ham"}, {}).weights.output(0, 3), -lead);
  EXPECT_EQ(gru::make_model(state_with(1, 5), {"b", "a"}, {}).weights.output_bias(0), -filled(1, 1)(0));
  EXPECT_TRUE(refuses(invalid_argument, {"3 outputs", "2 classes"}, [&] {
    gru::make_model(state, {"a", "b"}, {});
  }));
  EXPECT_TRUE(refuses(invalid_argument, {"2 outputs", "regression"}, [&] { gru::make_model(two, {}, {}); }));
  EXPECT_TRUE(refuses(invalid_argument, {"distinct"}, [&] { gru::make_model(two, {"a", "a"}, {}); }));
}

}  // namespace
}  // namespace lockstep::test
