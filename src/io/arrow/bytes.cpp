#include "io/bytes.hpp"

#include <arrow/buffer.h>
#include <arrow/io/compressed.h>
#include <arrow/io/file.h>
#include <arrow/io/memory.h>
#include <arrow/util/compression.h>
#include <arrow/util/utf8.h>

#include <cerrno>
#include <fstream>

#include "io/arrow/status.hpp"

namespace lockstep::io {
namespace {

Bytes mapped_bytes(const std::shared_ptr<arrow::Buffer>& buffer) {
  return {static_cast<std::string_view>(*buffer), buffer, /*is_mapped=*/true};
}

/// `read(into, size)` returns the bytes that it gave, and 0 at the end.
template <class Read>
Bytes read_to_end(Read read) {
  std::string content;
  std::string block(std::size_t{1} << 20, '\0');
  while (const Index size = read(block.data(), std::ssize(block))) content.append(block, 0, size);
  return Bytes::holding(std::move(content));
}

Bytes stored_bytes(const std::filesystem::path& path) {
  std::ifstream stream(path, std::ios::binary);
  if (!stream) fail(ErrorCode::file, std::generic_category().message(errno));
  if (is_directory(path)) fail(ErrorCode::file, "this is a folder; name a file in it");
  if (is_regular_file(path) && file_size(path) > 0) {
    const auto file =
        value_of(arrow::io::MemoryMappedFile::Open(path, arrow::io::FileMode::READ), ErrorCode::file);
    return mapped_bytes(value_of(file->Read(value_of(file->GetSize())), ErrorCode::file));
  }
  return read_to_end([&](char* into, Index size) {
    if (stream.read(into, size).bad()) fail(ErrorCode::file, std::generic_category().message(errno));
    return stream.gcount();
  });
}

arrow::Compression::type compression_of(std::string_view bytes) {
  if (bytes.starts_with("\x1F\x8B")) return arrow::Compression::GZIP;
  if (bytes.starts_with("\x28\xB5\x2F\xFD")) return arrow::Compression::ZSTD;
  if (bytes.starts_with("BZh") && bytes.size() > 4 && bytes.substr(4).starts_with("1AY&SY")) {
    return arrow::Compression::BZ2;
  }
  return arrow::Compression::UNCOMPRESSED;
}

}  // namespace

Bytes load_bytes(const std::filesystem::path& path) {
  Bytes stored = stored_bytes(path);
  const auto compression = compression_of(stored.view);
  if (compression == arrow::Compression::UNCOMPRESSED) return stored;

  const auto codec = value_of(arrow::util::Codec::Create(compression));
  const auto stream = value_of(arrow::io::CompressedInputStream::Make(
      codec.get(), std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(stored.view))));
  return read_to_end([&](char* into, Index size) { return value_of(stream->Read(size, into)); });
}

bool is_utf8(std::string_view bytes) {
  arrow::util::InitializeUTF8();
  return arrow::util::ValidateUTF8(bytes);
}

}  // namespace lockstep::io
