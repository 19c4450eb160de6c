#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

namespace lockstep {

/// The file's first `limit` bytes, or all of them.
std::vector<std::byte> read_file(const std::filesystem::path& path, std::uintmax_t limit = -1);

/// Writes beside `path`, flushes to the disk and renames, so that `path` is always whole.
void replace_file(const std::filesystem::path& path, std::span<const std::byte> bytes);

}  // namespace lockstep
