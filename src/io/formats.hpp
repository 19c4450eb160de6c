// One parser for each format. Their errors leave the file's name to the caller.
#pragma once

#include <string_view>

#include "lockstep/io.hpp"

namespace lockstep::io {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

Table parse_delimited(std::string_view text, const ReadOptions& options);
Table parse_parquet(std::string_view bytes, const ReadOptions& options);
Array parse_npy(std::string_view bytes);

bool looks_like_libsvm(std::string_view text);
SparseData parse_libsvm(std::string_view text, const ReadOptions& options);

SparseTensor<double> parse_tns(std::string_view text);
std::vector<std::int32_t> parse_tns_coordinates(std::string_view text, std::span<const Index> shape);
std::vector<std::int32_t> coordinates_in(const Array& array, std::span<const Index> shape);

}  // namespace lockstep::io
