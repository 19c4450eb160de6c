#include "lockstep/model_file.hpp"

#include "core/archive.hpp"
#include "core/context.hpp"

namespace lockstep {

std::string model_family(const std::filesystem::path& path) {
  return api_call(concat("cannot load '", path.string(), "'"),
                  [&] { return Archive::read(path).text("family"); });
}

}  // namespace lockstep
