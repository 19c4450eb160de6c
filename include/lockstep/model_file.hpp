// Saving and loading, for the Model of any family. docs/model-file.md gives the format.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "lockstep/api.hpp"

namespace lockstep {

template <class Model>
LOCKSTEP_API std::vector<std::byte> to_bytes(const Model& model);

/// Checks the checksum and the model's structure.
template <class Model>
LOCKSTEP_API Model from_bytes(std::span<const std::byte> bytes);

/// Writes beside `path` and renames, so that a failure leaves an earlier file whole.
template <class Model>
LOCKSTEP_API void save(const Model& model, const std::filesystem::path& path);

template <class Model>
LOCKSTEP_API Model load(const std::filesystem::path& path);

/// JSON for a person to read: the options, the columns, the fit report and a summary of the parameters.
template <class Model>
LOCKSTEP_API std::string describe(const Model& model);

/// The family of a saved model, such as "gbdt".
LOCKSTEP_API std::string model_family(const std::filesystem::path& path);

}  // namespace lockstep
