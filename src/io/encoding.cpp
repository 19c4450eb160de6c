#include <iconv.h>
#include <uchardet.h>

#include <cerrno>
#include <cstdint>

#include "core/text.hpp"
#include "io/bytes.hpp"
#include "lockstep/io.hpp"

namespace lockstep::io {
namespace {

[[noreturn]] void fail_as_binary(std::string_view sign) {
  fail(ErrorCode::invalid_data, sign,
       ", so this is not CSV, Parquet, LIBSVM or .npy; if it is text, set option 'encoding'");
}

std::string detect_encoding(std::string_view bytes) {
  const std::unique_ptr<uchardet, decltype(&uchardet_delete)> detector(uchardet_new(), &uchardet_delete);
  uchardet_handle_data(detector.get(), bytes.data(), bytes.size());
  uchardet_data_end(detector.get());
  return uchardet_get_charset(detector.get());
}

std::string to_utf8(std::string_view bytes, const std::string& encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    fail(ErrorCode::invalid_argument, "option 'encoding' is '", encoding, "', which iconv does not know");
  }
  const std::unique_ptr<void, decltype(&iconv_close)> owner(converter, &iconv_close);

  std::string text;
  std::string block(std::size_t{1} << 16, '\0');
  char* input = const_cast<char*>(bytes.data());  // iconv does not write to it.
  for (std::size_t input_left = bytes.size(); input_left > 0;) {
    char* output = block.data();
    std::size_t room = block.size();
    if (iconv(converter, &input, &input_left, &output, &room) == SIZE_MAX && errno != E2BIG) {
      fail(ErrorCode::invalid_data, "byte ", bytes.size() - input_left, " is not ", encoding,
           " text; name the file's encoding with option 'encoding'");
    }
    text.append(block.data(), output);
  }
  return text;
}

}  // namespace

Bytes decode_text(Bytes bytes, const ReadOptions& options) {
  std::string encoding = options.encoding;
  if (encoding.empty() && !is_utf8(bytes.view)) {
    encoding = detect_encoding(bytes.view);
    if (encoding.empty()) fail_as_binary("no encoding fits its bytes");
    if (options.on_note && !encoding.starts_with("UTF")) {
      options.on_note(concat("read as ", encoding, " text; option 'encoding' names another"));
    }
  }
  if (!encoding.empty()) bytes = Bytes::holding(to_utf8(bytes.view, encoding));
  if (const std::size_t zero = bytes.view.find('\0'); zero != std::string_view::npos) {
    fail_as_binary(concat("byte ", zero, " is NUL"));
  }

  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (bytes.view.starts_with(byte_order_mark)) bytes.view.remove_prefix(byte_order_mark.size());
  return bytes;
}

}  // namespace lockstep::io
