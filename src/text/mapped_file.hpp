#pragma once

#include <cstdio>
#include <ctime>
#include <filesystem>
#include <memory>
#include <string_view>

namespace lockstep::text {

/// A file's bytes, which take memory only while they are in use. A pipe is copied to a temporary file first.
class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  /// Content that is in memory already.
  MappedFile(std::string_view content, std::shared_ptr<const void> owner)
      : file_(nullptr, &std::fclose), owner_(std::move(owner)), bytes_(content) {}
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  [[nodiscard]] std::string_view bytes() const { return bytes_; }
  /// Throws if the file has been written to since it was opened, when reading it could crash.
  void check_unchanged() const;

  /// Gives back the memory of the bytes that a reader has passed, now and then and when it ends.
  class Trail {
   public:
    explicit Trail(const MappedFile& file) : file_(file) {}
    Trail(const Trail&) = delete;
    Trail& operator=(const Trail&) = delete;
    ~Trail() { release(); }

    void reach(std::size_t offset);

   private:
    void release();

    const MappedFile& file_;
    std::size_t least_ = -1;
    std::size_t greatest_ = 0;
  };

 private:
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  std::shared_ptr<const void> owner_;
  std::string_view bytes_;
  std::timespec written_{};
};

}  // namespace lockstep::text
