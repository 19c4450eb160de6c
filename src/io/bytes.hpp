// From a path to bytes, and from bytes to text.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "lockstep/api.hpp"

namespace lockstep::io {

struct ReadOptions;

/// A view that keeps its storage alive, whether that is a mapping or a buffer.
struct Bytes {
  std::string_view view;
  std::shared_ptr<const void> owner;
  bool is_mapped = false;  ///< Whether it is a file as stored, which can be opened again.

  static Bytes holding(std::string content) {
    const auto owner = std::make_shared<const std::string>(std::move(content));
    return {*owner, owner};
  }
};

/// The content of a file or pipe, with gzip, Zstandard or bzip2 undone.
Bytes load_bytes(const std::filesystem::path& path);

bool is_utf8(std::string_view bytes);

/// The bytes as UTF-8, without a byte-order mark.
Bytes decode_text(Bytes bytes, const ReadOptions& options);

}  // namespace lockstep::io
