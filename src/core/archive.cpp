#include "core/archive.hpp"

#include <xxhash.h>

#include <bit>
#include <nlohmann/json.hpp>

#include "core/files.hpp"

namespace lockstep {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

using Json = nlohmann::json;

constexpr std::size_t length_bytes = 8;
constexpr std::uint64_t longest_header = 100'000'000;
constexpr const char* metadata_key = "__metadata__";

std::size_t width_of(const std::string& type) {
  if (type == "F64" || type == "I64") return 8;
  if (type == "I32") return 4;
  if (type != "U8") fail_damaged("it has a vector of the type ", type);
  return 1;
}

[[noreturn]] void fail_not_a_model() { fail(ErrorCode::damaged_model, "this is not a lockstep model"); }

std::uint64_t header_length(std::span<const std::byte> bytes) {
  if (bytes.size() <= length_bytes || bytes[length_bytes] != std::byte{'{'}) fail_not_a_model();
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), length_bytes);
  if (length > longest_header) fail_not_a_model();
  return length;
}

}  // namespace

Archive::Archive(std::span<const std::byte> bytes) {
  const std::uint64_t length = header_length(bytes);
  if (length > bytes.size() - length_bytes) fail_damaged("it is cut short within its header");
  const std::string_view header_text(reinterpret_cast<const char*>(bytes.data()) + length_bytes, length);
  const std::span<const std::byte> data = bytes.subspan(length_bytes + length);
  std::size_t used = 0;
  try {
    const Json header = Json::parse(header_text);
    if (!header.contains(metadata_key) || !header[metadata_key].contains("checksum")) fail_not_a_model();
    header[metadata_key].get_to(texts_);
    for (const auto& [name, entry] : header.items()) {
      if (name == metadata_key) continue;
      const auto [begin, end] = entry.at("data_offsets").get<std::array<std::size_t, 2>>();
      const auto type = entry.at("dtype").get<std::string>();
      if (end > data.size()) fail_damaged("it is cut short within '", name, "'");
      const bool shaped = begin <= end && (end - begin) % width_of(type) == 0 &&
                          entry.at("shape").at(0).get<std::size_t>() == (end - begin) / width_of(type);
      if (!shaped || (used += end - begin) > data.size()) fail_damaged("the size of '", name, "' is wrong");
      vectors_[name] = {type, {data.data() + begin, data.data() + end}};
    }
  } catch (const Json::exception&) {
    fail_damaged("its header cannot be read");
  }
  if (used != data.size()) fail_damaged("it has ", data.size() - used, " bytes too many");
  if (const std::string stated = texts_.extract("checksum").mapped(); stated != checksum()) {
    fail_damaged("its checksum does not match");
  }
}

Archive Archive::read(const std::filesystem::path& path) {
  header_length(read_file(path, length_bytes + 1));
  return Archive(read_file(path));
}

std::vector<std::byte> Archive::bytes() const {
  Json header{{metadata_key, texts_}};
  header[metadata_key]["checksum"] = checksum();
  std::vector<std::byte> data;
  // The widest types go first, which aligns every vector.
  for (const std::size_t width : {8, 4, 1}) {
    for (const auto& [name, vector] : vectors_) {
      if (width_of(vector.type) != width) continue;
      header[name] = {{"dtype", vector.type},
                      {"shape", Json::array({vector.bytes.size() / width})},
                      {"data_offsets", {data.size(), data.size() + vector.bytes.size()}}};
      data.insert(data.end(), vector.bytes.begin(), vector.bytes.end());
    }
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const std::uint64_t length = text.size();
  text.insert(0, reinterpret_cast<const char*>(&length), length_bytes);
  const auto front = std::as_bytes(std::span(text));
  data.insert(data.begin(), front.begin(), front.end());
  return data;
}

const std::string& Archive::text(const std::string& name) const {
  const auto found = texts_.find(name);
  if (found == texts_.end()) fail_damaged("it has no '", name, "'");
  return found->second;
}

const std::vector<std::byte>& Archive::find(const std::string& name, std::string_view type) const {
  const auto found = vectors_.find(name);
  if (found == vectors_.end() || found->second.type != type)
    fail_damaged("it has no '", name, "' of the type ", type);
  return found->second.bytes;
}

/// Of the content and not of its arrangement, so that any safetensors library may rewrite the file.
std::string Archive::checksum() const {
  XXH64_hash_t hash = 0;
  const auto absorb = [&](const auto& bytes) {
    hash = XXH3_64bits_withSeed(bytes.data(), bytes.size(), hash);
  };
  for (const auto& [name, text] : texts_) {
    absorb(name);
    absorb(text);
  }
  for (const auto& [name, vector] : vectors_) {
    absorb(name);
    absorb(vector.type);
    absorb(vector.bytes);
  }
  return number_text(hash);
}

}  // namespace lockstep
