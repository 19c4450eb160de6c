#include "text/mapped_file.hpp"

#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <vector>

#include "core/text.hpp"

namespace lockstep::text {
namespace {

/// What a reader holds at most, and a multiple of any page size.
constexpr std::size_t window_bytes = std::size_t{1} << 21;

[[noreturn]] void fail_in_system(std::string_view doing = "") {
  fail(ErrorCode::file, doing, std::generic_category().message(errno));
}

struct stat status_of(std::FILE* file) {
  struct stat status {};
  if (fstat(fileno(file), &status) != 0) fail_in_system();
  return status;
}

void copy_stream(std::FILE* from, std::FILE* to) {
  std::vector<char> block(window_bytes);
  while (const std::size_t size = std::fread(block.data(), 1, block.size(), from)) {
    if (std::fwrite(block.data(), 1, size, to) != size || std::fflush(to) != 0)
      fail_in_system("cannot copy it to a temporary file: ");
  }
  if (std::ferror(from) != 0) fail_in_system();
}

}  // namespace

MappedFile::MappedFile(const std::filesystem::path& path)
    : file_(std::fopen(path.c_str(), "rbe"), &std::fclose) {
  if (!file_) fail_in_system();
  struct stat status = status_of(file_.get());
  if (S_ISFIFO(status.st_mode)) {
    decltype(file_) copy(std::tmpfile(), &std::fclose);
    if (!copy) fail_in_system("cannot make a temporary file: ");
    copy_stream(file_.get(), copy.get());
    file_ = std::move(copy);
    status = status_of(file_.get());
  }
  if (!S_ISREG(status.st_mode))
    fail(ErrorCode::file, S_ISDIR(status.st_mode) ? "it is a directory" : "it is neither a file nor a pipe");
  written_ = status.st_mtim;
  if (status.st_size == 0) return;
  const void* start = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, fileno(file_.get()), 0);
  if (start == MAP_FAILED) fail_in_system();
  bytes_ = {static_cast<const char*>(start), static_cast<std::size_t>(status.st_size)};
}

MappedFile::~MappedFile() {
  if (file_ && !bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void MappedFile::check_unchanged() const {
  if (!file_) return;
  const struct stat now = status_of(file_.get());
  if (now.st_size != std::ssize(bytes_) || now.st_mtim.tv_sec != written_.tv_sec ||
      now.st_mtim.tv_nsec != written_.tv_nsec) {
    fail(ErrorCode::file, "it has changed since it was opened");
  }
}

void MappedFile::Trail::reach(std::size_t offset) {
  if (offset / window_bytes > greatest_ / window_bytes) release();
  least_ = std::min(least_, offset);
  greatest_ = std::max(greatest_, offset);
}

void MappedFile::Trail::release() {
  if (!file_.file_ || least_ > greatest_) return;
  // The kernel maps the pages around each one that is read, so the window before is given back again.
  const std::size_t begin = (std::max(least_ / window_bytes, std::size_t{1}) - 1) * window_bytes;
  const std::size_t end = std::min((greatest_ / window_bytes + 1) * window_bytes, file_.bytes_.size());
  madvise(const_cast<char*>(file_.bytes_.data()) + begin, end - begin, MADV_DONTNEED);
  least_ = -1;
}

}  // namespace lockstep::text
