#include "core/safetensors.hpp"

#include <bit>
#include <cstring>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "core/text.hpp"

namespace lockstep {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors is little-endian");

using Json = nlohmann::json;

constexpr std::size_t length_bytes = 8;
constexpr std::uint64_t longest_header = 100'000'000;
constexpr const char* metadata_key = "__metadata__";

template <class... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  fail(ErrorCode::damaged_model, parts...);
}

std::size_t width_of(const std::string& type) {
  if (type == "F64" || type == "I64" || type == "U64") return 8;
  if (type == "F32" || type == "I32" || type == "U32") return 4;
  if (type == "F16" || type == "BF16" || type == "I16" || type == "U16") return 2;
  if (type != "U8" && type != "I8" && type != "BOOL") refuse("it has a tensor of the type ", type);
  return 1;
}

std::optional<std::uint64_t> header_length(std::span<const std::byte> bytes) {
  if (bytes.size() <= length_bytes || bytes[length_bytes] != std::byte{'{'}) return std::nullopt;
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), length_bytes);
  return length <= longest_header ? std::optional(length) : std::nullopt;
}

bool takes_bytes(const StoredTensor& tensor, std::size_t bytes) {
  std::size_t size = width_of(tensor.type);
  for (const Index extent : tensor.shape) {
    if (extent < 0 || __builtin_mul_overflow(size, extent, &size)) return false;
  }
  return size == bytes;
}

}  // namespace

std::optional<Safetensors> parse_safetensors(std::span<const std::byte> bytes) {
  const std::optional<std::uint64_t> length = header_length(bytes);
  if (!length) return std::nullopt;
  if (*length > bytes.size() - length_bytes) refuse("it is cut short within its header");
  const std::string_view header_text(reinterpret_cast<const char*>(bytes.data()) + length_bytes, *length);
  const std::span<const std::byte> data = bytes.subspan(length_bytes + *length);
  Safetensors content;
  std::size_t used = 0;
  try {
    const Json header = Json::parse(header_text);
    for (const auto& [name, entry] : header.items()) {
      if (name == metadata_key) {
        if (!entry.is_null()) entry.get_to(content.texts);
        continue;
      }
      const auto [begin, end] = entry.at("data_offsets").get<std::array<std::size_t, 2>>();
      StoredTensor& tensor = content.tensors[name];
      entry.at("dtype").get_to(tensor.type);
      entry.at("shape").get_to(tensor.shape);
      if (end > data.size()) refuse("it is cut short within '", name, "'");
      if (begin > end || !takes_bytes(tensor, end - begin) || (used += end - begin) > data.size())
        refuse("the size of '", name, "' is wrong");
      tensor.bytes.assign(data.data() + begin, data.data() + end);
    }
  } catch (const Json::exception&) {
    refuse("its header cannot be read");
  }
  if (used != data.size()) refuse("it has ", data.size() - used, " bytes too many");
  return content;
}

std::optional<Safetensors> read_safetensors(const std::filesystem::path& path) {
  if (!header_length(read_file(path, length_bytes + 1))) return std::nullopt;
  return parse_safetensors(read_file(path));
}

std::vector<std::byte> safetensors_bytes(const Safetensors::Texts& texts,
                                         const Safetensors::Tensors& tensors) {
  Json header{{metadata_key, texts}};
  std::vector<const StoredTensor*> order;
  std::size_t size = 0;
  // The widest types go first, which aligns every tensor.
  for (const std::size_t width : {8, 4, 2, 1}) {
    for (const auto& [name, tensor] : tensors) {
      if (width_of(tensor.type) != width) continue;
      header[name] = {{"dtype", tensor.type},
                      {"shape", tensor.shape},
                      {"data_offsets", {size, size + tensor.bytes.size()}}};
      size += tensor.bytes.size();
      order.push_back(&tensor);
    }
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const std::uint64_t length = text.size();
  if (length > longest_header) {
    fail(ErrorCode::invalid_data, "its header would take ", length, " bytes, and safetensors allows ",
         longest_header);
  }
  text.insert(0, reinterpret_cast<const char*>(&length), length_bytes);
  std::vector<std::byte> bytes(text.size() + size);
  auto next = std::ranges::copy(std::as_bytes(std::span(text)), bytes.begin()).out;
  for (const StoredTensor* tensor : order) next = std::ranges::copy(tensor->bytes, next).out;
  return bytes;
}

}  // namespace lockstep
