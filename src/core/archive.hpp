// The container of a model file: named tensors and texts in the safetensors layout, with a checksum.
#pragma once

#include <cstring>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "core/safetensors.hpp"
#include "core/text.hpp"

namespace lockstep {

template <class... Parts>
[[noreturn]] void fail_damaged(const Parts&... parts) {
  fail(ErrorCode::damaged_model, "the model is damaged: ", parts...);
}

class Archive {
 public:
  Archive() = default;
  /// Checks every size, and the checksum.
  explicit Archive(std::span<const std::byte> bytes);
  /// Looks at the first bytes before it reads the rest.
  static Archive read(const std::filesystem::path& path);

  [[nodiscard]] std::vector<std::byte> bytes() const;

  void put_text(const std::string& name, std::string text) { content_.texts[name] = std::move(text); }
  [[nodiscard]] const std::string& text(const std::string& name) const;

  void put_tensor(const std::string& name, StoredTensor tensor) {
    content_.tensors[name] = std::move(tensor);
  }
  [[nodiscard]] const StoredTensor& tensor(const std::string& name, std::string_view type) const;

  template <class T>
  void put(const std::string& name, const std::vector<T>& values) {
    const auto bytes = std::as_bytes(std::span(values));
    put_tensor(name, {type_name<T>(), {std::ssize(values)}, {bytes.begin(), bytes.end()}});
  }

  /// Throws unless it has `size` values, where that is given.
  template <class T>
  [[nodiscard]] std::vector<T> get(const std::string& name, Index size = -1) const {
    const std::vector<std::byte>& bytes = tensor(name, type_name<T>()).bytes;
    std::vector<T> values(bytes.size() / sizeof(T));
    if (size >= 0 && std::ssize(values) != size)
      fail_damaged("'", name, "' has ", values.size(), " values and not ", size);
    if (!values.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }

  /// Lists of any lengths, as all their values and, under name.sizes, each one's length.
  template <class List>
  void put_lists(const std::string& name, const std::vector<List>& lists) {
    std::vector<typename List::value_type> values;
    std::vector<Index> sizes;
    for (const List& list : lists) {
      values.insert(values.end(), list.begin(), list.end());
      sizes.push_back(std::ssize(list));
    }
    put(name, values);
    put(name + ".sizes", sizes);
  }

  template <class List>
  [[nodiscard]] std::vector<List> get_lists(const std::string& name, Index size = -1) const {
    return cut_into_lists<List>(name, get<typename List::value_type>(name),
                                get<Index>(name + ".sizes", size));
  }

  /// Throws unless the sizes use up the values exactly.
  template <class List, class T>
  static std::vector<List> cut_into_lists(const std::string& name, std::vector<T> values,
                                          const std::vector<Index>& sizes) {
    std::vector<List> lists;
    auto next = values.begin();
    for (const Index size : sizes) {
      if (size < 0 || size > values.end() - next) fail_damaged("'", name, "' is shorter than its sizes say");
      lists.emplace_back(std::make_move_iterator(next), std::make_move_iterator(next + size));
      next += size;
    }
    if (next != values.end()) fail_damaged("'", name, "' is longer than its sizes say");
    return lists;
  }

 private:
  explicit Archive(Safetensors content);

  template <class T>
  static const char* type_name() {
    static_assert(std::is_same_v<T, double> || (std::is_integral_v<T> && sizeof(T) != 2));
    return std::is_same_v<T, double> ? "F64" : sizeof(T) == 8 ? "I64" : sizeof(T) == 4 ? "I32" : "U8";
  }

  [[nodiscard]] std::string checksum() const;

  Safetensors content_;
};

}  // namespace lockstep
