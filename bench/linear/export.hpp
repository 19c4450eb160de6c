// What bench/peers/time_linear.py reads: a folder for each case, with the rows, the labels and lockstep's
// solution as .npy files, and the rest in fit.ini.
#pragma once

#include "files.hpp"
#include "lockstep/glm.hpp"
#include "lockstep/svm.hpp"
#include "regressions.hpp"

namespace lockstep::bench {

/// The rows are in host memory, and `run` is the whole fit.
void export_fit(const std::filesystem::path& folder, const workloads::Regression& rows,
                const glm::Model& model, const TimedStep& run);
void export_fit(const std::filesystem::path& folder, const workloads::Regression& rows,
                const svm::Model& model, const TimedStep& run);

}  // namespace lockstep::bench
