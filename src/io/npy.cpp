// NumPy's .npy: a magic string, a version, a Python dictionary that describes the array, and its values.
#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <limits>

#include "core/text.hpp"
#include "io/cells.hpp"
#include "io/formats.hpp"

namespace lockstep::io {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class... Parts>
[[noreturn]] void fail_as_damaged(const Parts&... parts) {
  fail(ErrorCode::invalid_data, "the .npy file is damaged: ", parts...);
}

std::string_view take(std::string_view& bytes, std::size_t size) {
  if (size > bytes.size()) fail_as_damaged("it ends inside its header");
  const std::string_view taken = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return taken;
}

std::string_view take_header(std::string_view& bytes) {
  if (!bytes.starts_with(npy_magic)) fail(ErrorCode::invalid_data, "this is not a .npy file");
  take(bytes, npy_magic.size());
  const int version = static_cast<unsigned char>(take(bytes, 2).front());
  if (version < 1 || version > 3) fail_as_damaged("its version is ", version);
  const std::string_view size_bytes = take(bytes, version == 1 ? 2 : 4);
  std::uint32_t size = 0;
  std::memcpy(&size, size_bytes.data(), size_bytes.size());
  return take(bytes, size);
}

/// The header from the value of `key` on.
std::string_view value_of(std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) fail_as_damaged("its header has no ", key);
  return trim(header.substr(colon + 1));
}

std::vector<Index> parse_shape(std::string_view tuple) {
  const std::size_t end = tuple.find(')');
  if (!tuple.starts_with('(') || end == std::string_view::npos) fail_as_damaged("its shape is not a tuple");
  std::vector<Index> shape;
  for (std::string_view rest = trim(tuple.substr(1, end - 1)); !rest.empty();) {
    const std::string_view item = rest.substr(0, rest.find(','));
    const auto extent = parse_number<Index>(trim(item));
    if (!extent || *extent < 0) fail_as_damaged("its shape has the extent ", excerpt(item));
    shape.push_back(*extent);
    rest = trim(rest.substr(std::min(item.size() + 1, rest.size())));
  }
  return shape;
}

/// IEEE 754 binary16.
struct Half {
  std::uint16_t bits;

  explicit operator float() const {
    const int exponent = (bits >> 10) & 31;
    const auto fraction = static_cast<float>(bits & 1023);
    float magnitude = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
    if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
    return (bits & 0x8000) != 0 ? -magnitude : magnitude;
  }
};

template <class Stored>
void convert(std::string_view bytes, bool is_big_endian, Array& array) {
  // The header is believed only as far as the file bears it out.
  Index size = sizeof(Stored);
  for (const Index extent : array.shape) {
    if (__builtin_mul_overflow(size, extent, &size)) fail_as_damaged("its shape is beyond any size");
  }
  if (size != std::ssize(bytes))
    fail_as_damaged("its shape needs ", size, " bytes, but it holds ", bytes.size());

  using Value = std::conditional_t<sizeof(Stored) <= 2 || std::is_same_v<Stored, float>, float, double>;
  std::vector<Value> values(bytes.size() / sizeof(Stored));
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::array<char, sizeof(Stored)> item{};
    std::memcpy(item.data(), bytes.data() + i * item.size(), item.size());
    if (is_big_endian) std::ranges::reverse(item);
    values[i] = static_cast<Value>(std::bit_cast<Stored>(item));
  }
  array.values = std::move(values);
}

struct Type {
  std::string_view code;
  void (*convert)(std::string_view, bool, Array&);
};

constexpr auto types = std::to_array<Type>({
    {"f2", convert<Half>},
    {"f4", convert<float>},
    {"f8", convert<double>},
    {"b1", convert<std::uint8_t>},
    {"i1", convert<std::int8_t>},
    {"i2", convert<std::int16_t>},
    {"i4", convert<std::int32_t>},
    {"i8", convert<std::int64_t>},
    {"u1", convert<std::uint8_t>},
    {"u2", convert<std::uint16_t>},
    {"u4", convert<std::uint32_t>},
    {"u8", convert<std::uint64_t>},
});

}  // namespace

Array parse_npy(std::string_view bytes) {
  const std::string_view header = take_header(bytes);
  Array array;
  array.shape = parse_shape(value_of(header, "shape"));
  const std::string_view order = value_of(header, "fortran_order");
  array.fortran_order = order.starts_with("True");
  if (!array.fortran_order && !order.starts_with("False")) fail_as_damaged("its order is not True or False");

  std::string_view description = value_of(header, "descr");  // Such as '<f4'.
  description = description.substr(0, description.find(','));
  for (const Type& type : types) {
    if (description.size() > 4 && description.substr(2, 2) == type.code && description[4] == description[0]) {
      type.convert(bytes, description[1] == '>', array);
      return array;
    }
  }
  fail(ErrorCode::invalid_data, "the array's type is ", description.substr(0, 20),
       ", but must be a float, an integer or a boolean");
}

Features Array::matrix() const {
  if (shape.empty() || shape.size() > 2) {
    fail(ErrorCode::invalid_data, "the array has ", shape.size(), " dimensions, but a matrix has 2");
  }
  const Index columns = shape.size() == 2 ? shape[1] : 1;
  return std::visit(
      [&](const auto& stored) -> Features {
        return fortran_order ? column_major(stored.data(), shape[0], columns)
                             : row_major(stored.data(), shape[0], columns);
      },
      values);
}

}  // namespace lockstep::io
