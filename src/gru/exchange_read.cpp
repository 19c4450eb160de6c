// Finding a GRU, its embedding and its output layer among a file's tensors.
#include "core/context.hpp"
#include "core/model_parts.hpp"
#include "gru/exchange_tensors.hpp"
#include "gru/model_check.hpp"
#include "text/unicode.hpp"

namespace lockstep::gru {
namespace {

using Tensors = Safetensors::Tensors;

constexpr std::string_view first_recurrent = "weight_hh_l0";

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  fail(ErrorCode::invalid_data, parts...);
}

/// What comes before `ending` in each name that has it.
std::vector<std::string> prefixes_of(const Tensors& tensors, std::string_view ending) {
  std::vector<std::string> prefixes;
  for (const auto& [name, tensor] : tensors) {
    if (name.ends_with(ending)) prefixes.push_back(name.substr(0, name.size() - ending.size()));
  }
  return prefixes;
}

/// Removes a tensor from the file's. A bias that is not there is `rows` zeros, as under bias=False.
Matrix<float> take(Tensors& tensors, const std::string& name, Role role, Index rows = 0) {
  const auto node = tensors.extract(name);
  if (node) return weight_of(name, node.mapped(), role);
  if (role == Role::matrix) refuse("it has no '", name, "'");
  return {rows, 1};
}

void refuse_other_cells(const Tensors& tensors, const std::string& prefix) {
  const std::string name = concat(prefix, first_recurrent);
  const std::vector<Index>& shape = tensors.at(name).shape;
  if (shape.size() != 2 || shape[1] == 0) return;
  if ((shape[0] % 4 == 0 && shape[0] / 4 == shape[1]) || tensors.contains(prefix + "weight_hr_l0"))
    refuse("'", name, "' is an LSTM's, not a GRU's");
  if (shape[0] == shape[1]) refuse("'", name, "' is a plain RNN's, not a GRU's");
}

void take_cells(Tensors& tensors, StateDict& state) {
  const std::vector<std::string> prefixes = prefixes_of(tensors, first_recurrent);
  if (prefixes.empty()) return;
  if (prefixes.size() > 1) {
    refuse("it has several recurrent modules: '", join(prefixes, concat(first_recurrent, "' and '")),
           first_recurrent, "'");
  }
  const std::string& prefix = prefixes[0];
  refuse_other_cells(tensors, prefix);
  state.bidirectional = tensors.contains(concat(prefix, first_recurrent, "_reverse"));
  const int directions = state.bidirectional ? 2 : 1;
  for (Index layer = 0; tensors.contains(concat(prefix, "weight_hh_l", layer)); ++layer) {
    for (int direction = 0; direction < directions; ++direction) {
      Cell<float>& cell = state.weights.cells.emplace_back();
      for_each_in_cell(cell, prefix, layer * directions + direction, directions,
                       [&](const std::string& name, Matrix<float>& weight, Role role) {
                         weight = take(tensors, name, role, cell.input.rows());
                       });
    }
  }
}

/// An nn.Embedding has no bias and is as wide as the GRU's input; an nn.Linear is as wide as its output.
/// Where a module could be either, its name decides, or else the other module does.
void take_ends(Tensors& tensors, StateDict& state) {
  Weights<float>& weights = state.weights;
  std::vector<std::string> embeddings;
  std::vector<std::string> outputs;
  std::vector<std::string> either;
  for (const std::string& prefix : prefixes_of(tensors, "weight")) {
    const std::vector<Index>& shape = tensors.at(prefix + "weight").shape;
    if (shape.size() != 2) continue;
    const bool biased = tensors.contains(prefix + "bias");
    const Cell<float>* cell = weights.cells.empty() ? nullptr : weights.cells.data();
    const bool embeds = !biased && (cell == nullptr || shape[1] == cell->input.columns());
    const bool concludes =
        cell == nullptr ? biased : shape[1] == (state.bidirectional ? 2 : 1) * cell->recurrent.columns();
    if (embeds && (!concludes || text::lower_case(prefix).find("emb") != std::string::npos)) {
      embeddings.push_back(prefix);
    } else if (concludes) {
      (embeds ? either : outputs).push_back(prefix);
    }
  }
  for (const std::string& prefix : either) {
    if (embeddings.empty() && outputs.empty())
      refuse("'", prefix,
             "weight' could be the embedding or the output layer; put \"emb\" in an embedding's name");
    (embeddings.empty() ? embeddings : outputs).push_back(prefix);
  }
  for (const auto& [found, what] :
       {std::pair(&embeddings, "embedding"), std::pair(&outputs, "output layer")}) {
    if (found->size() > 1) refuse("the ", what, " could be '", join(*found, "weight' or '"), "weight'");
  }
  if (!embeddings.empty()) weights.vectors = take(tensors, embeddings[0] + "weight", Role::matrix);
  if (outputs.empty()) return;
  weights.output = take(tensors, outputs[0] + "weight", Role::matrix);
  weights.output_bias = take(tensors, outputs[0] + "bias", Role::bias, weights.output.rows());
}

std::vector<std::string> strings_in(const Safetensors::Texts& texts, const std::string& key) {
  const auto found = texts.find(key);
  if (found == texts.end()) return {};
  try {
    return Json::parse(found->second).get<std::vector<std::string>>();
  } catch (const Json::exception&) {
    refuse("its '", key, "' are not a JSON list of strings");
  }
}

/// What write_state_dict adds to the weights.
void read_metadata(const Safetensors::Texts& texts, StateDict& state) {
  state.classes = strings_in(texts, "lockstep.classes");
  if (const auto options = texts.find("lockstep.options"); options != texts.end()) {
    Archive archive;
    archive.put_text("options", options->second);
    get_options(archive, state.options.emplace().fields());
  }
  Matrix<float>& vectors = state.weights.vectors;
  if (vectors.rows() == 0) return;
  state.words = strings_in(texts, "words");
  const auto row = texts.find("unknown_row");
  if (row == texts.end()) return;
  if (vectors.rows() < 2 || row->second != number_text(vectors.rows() - 1))
    refuse("its 'unknown_row' is ", row->second, ", but the embedding has ", vectors.rows(), " rows");
  Matrix<float> known(vectors.rows() - 1, vectors.columns());
  std::copy_n(vectors.data(), known.values().size(), known.data());
  state.unknown_vector.assign(vectors.row(known.rows()).begin(), vectors.row(known.rows()).end());
  vectors = std::move(known);
}

}  // namespace

StateDict read_state_dict(const std::filesystem::path& path) {
  return api_call(concat("cannot read the weights in '", path.string(), "'"), [&] {
    std::optional<Safetensors> file = read_safetensors(path);
    if (!file)
      fail(ErrorCode::damaged_model,
           "it is not a safetensors file; write one with safetensors.torch.save_file");
    if (file->texts.contains("family") && file->texts.contains("checksum"))
      fail(ErrorCode::invalid_argument, "it is a lockstep model, and not a state_dict");
    StateDict state;
    take_cells(file->tensors, state);
    take_ends(file->tensors, state);
    // To pass over a layer would give another network's results, in silence.
    for (const auto& [name, tensor] : file->tensors) {
      if (is_floating(tensor))
        refuse("'", name,
               "' is no part of one nn.GRU, an nn.Embedding that fits before it or an nn.Linear that fits "
               "after it");
    }
    if (state.weights == Weights<float>{}) refuse("it has no weights");
    read_metadata(file->texts, state);
    check_state(state);
    return state;
  });
}

}  // namespace lockstep::gru
