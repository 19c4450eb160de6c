#include "core/archive.hpp"

#include <xxhash.h>

namespace lockstep {
namespace {

template <class Read>
Safetensors model_content(const Read& read) {
  std::optional<Safetensors> content;
  try {
    content = read();
  } catch (const Error& error) {
    if (error.code() != ErrorCode::damaged_model) throw;
    fail_damaged(error.what());
  }
  if (!content || !content->texts.contains("checksum"))
    fail(ErrorCode::damaged_model, "this is not a lockstep model");
  return std::move(*content);
}

}  // namespace

Archive::Archive(Safetensors content) : content_(std::move(content)) {
  if (const std::string stated = content_.texts.extract("checksum").mapped(); stated != checksum()) {
    fail_damaged("its checksum does not match");
  }
}

Archive::Archive(std::span<const std::byte> bytes)
    : Archive(model_content([&] { return parse_safetensors(bytes); })) {}

Archive Archive::read(const std::filesystem::path& path) {
  return Archive(model_content([&] { return read_safetensors(path); }));
}

std::vector<std::byte> Archive::bytes() const {
  Safetensors::Texts texts = content_.texts;
  texts["checksum"] = checksum();
  return safetensors_bytes(texts, content_.tensors);
}

const std::string& Archive::text(const std::string& name) const {
  const auto found = content_.texts.find(name);
  if (found == content_.texts.end()) fail_damaged("it has no '", name, "'");
  return found->second;
}

const StoredTensor& Archive::tensor(const std::string& name, std::string_view type) const {
  const auto found = content_.tensors.find(name);
  if (found == content_.tensors.end() || found->second.type != type)
    fail_damaged("it has no '", name, "' of the type ", type);
  return found->second;
}

/// Of the content and not of its arrangement, so that any safetensors library may rewrite the file.
std::string Archive::checksum() const {
  XXH64_hash_t hash = 0;
  const auto absorb = [&](const auto& bytes) {
    hash = XXH3_64bits_withSeed(bytes.data(), bytes.size(), hash);
  };
  for (const auto& [name, text] : content_.texts) {
    absorb(name);
    absorb(text);
  }
  for (const auto& [name, tensor] : content_.tensors) {
    absorb(name);
    absorb(tensor.type);
    absorb(tensor.bytes);
    // A vector's shape follows from its bytes.
    if (tensor.shape.size() != 1) absorb(std::as_bytes(std::span(tensor.shape)));
  }
  return number_text(hash);
}

}  // namespace lockstep
