// The model-file API for any family. A family specialises ModelFormat, and then names its type to
// LOCKSTEP_MODEL_FILE.
#pragma once

#include "core/context.hpp"
#include "core/files.hpp"
#include "core/model_parts.hpp"
#include "lockstep/model_file.hpp"

namespace lockstep {

/// Gives `family`, `version`, put(archive, model), get(archive) and json(model).
template <class Model>
struct ModelFormat;

template <class Model>
std::vector<std::byte> pack_model(const Model& model) {
  Archive archive;
  archive.put_text("family", ModelFormat<Model>::family);
  archive.put_text("format_version", number_text(ModelFormat<Model>::version));
  ModelFormat<Model>::put(archive, model);
  return archive.bytes();
}

template <class Model>
Model unpack_model(const Archive& archive) {
  using Format = ModelFormat<Model>;
  if (archive.text("family") != Format::family) {
    fail(ErrorCode::invalid_argument, "this is a ", archive.text("family"), " model, not a ", Format::family,
         " one");
  }
  const int version = parse_number<int>(archive.text("format_version")).value_or(0);
  if (version < 1 || version > Format::version) {
    fail(ErrorCode::damaged_model, "its format version is ", archive.text("format_version"),
         ", and this release of lockstep reads up to ", Format::version);
  }
  return Format::get(archive);
}

template <class Model>
std::vector<std::byte> to_bytes(const Model& model) {
  return api_call("to_bytes", [&] { return pack_model(model); });
}

template <class Model>
Model from_bytes(std::span<const std::byte> bytes) {
  return api_call("from_bytes", [&] { return unpack_model<Model>(Archive(bytes)); });
}

template <class Model>
void save(const Model& model, const std::filesystem::path& path) {
  api_call(concat("cannot save '", path.string(), "'"), [&] { replace_file(path, pack_model(model)); });
}

template <class Model>
Model load(const std::filesystem::path& path) {
  return api_call(concat("cannot load '", path.string(), "'"),
                  [&] { return unpack_model<Model>(Archive::read(path)); });
}

template <class Model>
std::string describe(const Model& model) {
  return api_call("describe", [&] {
    Json json{{"family", ModelFormat<Model>::family}, {"format_version", ModelFormat<Model>::version}};
    json.update(ModelFormat<Model>::json(model));
    return json_text(json, 2);
  });
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type's name
#define LOCKSTEP_MODEL_FILE(Model)                                             \
  template LOCKSTEP_API std::vector<std::byte> to_bytes(const Model&);         \
  template LOCKSTEP_API Model from_bytes<Model>(std::span<const std::byte>);   \
  template LOCKSTEP_API void save(const Model&, const std::filesystem::path&); \
  template LOCKSTEP_API Model load<Model>(const std::filesystem::path&);       \
  template LOCKSTEP_API std::string describe(const Model&)
// NOLINTEND(bugprone-macro-parentheses)

}  // namespace lockstep
