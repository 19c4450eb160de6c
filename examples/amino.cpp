// Choosing a rank: how many chemicals are in five mixtures? (Andersson and Bro's fluorescence spectra.)
// The error falls with every component, so it cannot tell. The core consistency collapses at one too many.
#include <iomanip>

#include <lockstep/io.hpp>
#include <lockstep/lockstep.hpp>

#include "example.hpp"

namespace {

namespace cp = lockstep::cp;

bool count_chemicals(lockstep::Context& context, const std::filesystem::path& data) {
  // Samples by emission wavelengths by excitation wavelengths.
  const lockstep::io::Array spectra = lockstep::io::read_npy(data / "tensors/amino.npy");
  const lockstep::AnyTensor x = spectra.tensor();

  int chemicals = 0;
  double error = 1;
  std::cout << "rank  relative error  core consistency\n";
  for (int rank = 1; rank <= 4; ++rank) {
    const cp::Model model = cp::fit(context, x, {.rank = rank});
    const double consistency = cp::core_consistency(context, model, x);
    std::cout << std::setw(4) << rank << std::setw(16) << model.relative_error << std::setw(18) << consistency
              << '\n';
    if (consistency > 90) {
      chemicals = rank;
      error = model.relative_error;
    }
  }

  // Tryptophan, tyrosine and phenylalanine. The least error at rank 3 is 0.0250485.
  std::cout << chemicals << " components" << (chemicals == 3 ? "" : ", BUT THERE ARE 3 CHEMICALS") << '\n';
  return example::reaches({"fit", 1 - error}, 0.97495) && chemicals == 3;
}

}  // namespace

int main(int argc, char** argv) { return example::run(argc, argv, count_chemicals); }
