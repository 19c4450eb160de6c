#include "core/files.hpp"

#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <memory>
#include <random>

#include "core/text.hpp"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() { return {errno, std::generic_category()}; }

}  // namespace

std::vector<std::byte> read_file(const fs::path& path, std::uintmax_t limit) {
  std::error_code failure;
  const std::uintmax_t size = fs::file_size(path, failure);
  if (failure) fail(ErrorCode::file, failure.message());
  std::vector<std::byte> bytes(std::min(size, limit));
  if (!std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes))) {
    fail(ErrorCode::file, last_error().message());
  }
  return bytes;
}

void replace_file(const fs::path& path, std::span<const std::byte> bytes) {
  std::error_code failure;
  const fs::path target = fs::weakly_canonical(path, failure);  // through a link, not over it
  if (failure) fail(ErrorCode::file, failure.message());
  const fs::file_status old = fs::status(target, failure);
  if (fs::exists(old) && !fs::is_regular_file(old)) fail(ErrorCode::file, "it is not a regular file");

  const fs::path draft = target.parent_path() / concat(".lockstep-", getpid(), "-", std::random_device{}());
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(draft.c_str(), "wbxe"), &std::fclose);
  if (!file) fail(ErrorCode::file, last_error().message());
  if (fs::exists(old)) fs::permissions(draft, old.permissions(), failure);
  const bool written = std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size() &&
                       std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0 &&
                       std::rename(draft.c_str(), target.c_str()) == 0;
  if (written) return;
  const std::string reason = last_error().message();
  fs::remove(draft, failure);
  fail(ErrorCode::file, reason);
}

}  // namespace lockstep
