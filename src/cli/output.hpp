#pragma once

#include <filesystem>
#include <functional>
#include <ostream>
#include <span>
#include <string>

#include "lockstep/table.hpp"

namespace lockstep::cli {

/// Whether `path` is a device or a pipe, which must be written in place and never replaced.
bool is_stream(const std::filesystem::path& path);

/// Throws unless `path` can be written and is none of `inputs`. Returns it with its links followed.
std::filesystem::path checked_output(const std::filesystem::path& path, std::span<const std::string> inputs);

/// Writes beside `path` and renames, so that a failure leaves an earlier file whole.
void write_file(const std::filesystem::path& path, const std::function<void(std::ostream&)>& write);

/// Text that a spreadsheet would run as a formula gets an apostrophe in front.
void write_csv(std::ostream& out, std::span<const Column> columns);

/// The same without the header.
void append_csv(std::ostream& out, std::span<const Column> columns);

}  // namespace lockstep::cli
