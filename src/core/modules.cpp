#include "core/modules.hpp"

#include <dlfcn.h>

#include <array>
#include <filesystem>

#include "core/text.hpp"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

/// Asked before loading, since even a module's initialisers may use its instructions.
bool processor_runs(std::string_view module) {
#if defined(__x86_64__)
  const bool avx2 =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  const bool avx512 = __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512cd") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (module == "avx2") return avx2;
  if (module == "avx512") return avx512;
#endif
  return true;
}

fs::path find_own_folder() {
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&find_own_folder), &own);
  std::error_code unresolved;
  return fs::canonical(own.dli_fname, unresolved).parent_path();
}

// Found at load time, before the program can change its working folder.
const fs::path& own_folder() {
  static const fs::path folder = find_own_folder();
  return folder;
}
[[maybe_unused]] const fs::path& found_at_load = own_folder();

/// Modules lie beside the core library, or in the lib folder of a program that has it linked in.
/// They are never unloaded: their threads and fork handlers outlive any context.
void* load_module(std::string_view module) {
  const std::string file = concat("liblockstep_", module, ".so");
  const std::array paths{own_folder() / file, own_folder().parent_path() / "lib" / file};
  for (const fs::path& path : paths) {
    if (std::error_code unreadable; !fs::exists(path, unreadable)) continue;
    void* handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle == nullptr) fail(ErrorCode::backend_unavailable, dlerror());
    return handle;
  }
  fail(ErrorCode::backend_unavailable, "this build has no ", module, " backend: there is no ",
       paths[0].string());
}

}  // namespace

std::span<const std::string_view> cpu_variants() {
  static constexpr std::array<std::string_view, 3> variants{"avx512", "avx2", "baseline"};
  return variants;
}

std::unique_ptr<Backend> open_backend(std::string_view module, const BackendRequest& request) {
  if (!processor_runs(module)) {
    fail(ErrorCode::backend_unavailable, "this processor lacks the ", module, " instructions");
  }
  void* entry = dlsym(load_module(module), "lockstep_open_backend");
  if (entry == nullptr) fail(ErrorCode::backend_unavailable, dlerror());
  return std::unique_ptr<Backend>(reinterpret_cast<decltype(&lockstep_open_backend)>(entry)(&request));
}

}  // namespace lockstep
