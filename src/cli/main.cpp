#include <iostream>

#include "cli/commands.hpp"
#include "cli/messages.hpp"
#include "core/text.hpp"

namespace lockstep::cli {
namespace {

bool is_bad_input(ErrorCode code) {
  return code == ErrorCode::invalid_argument || code == ErrorCode::invalid_data || code == ErrorCode::file ||
         code == ErrorCode::damaged_model;
}

Exit run(int count, const char* const* words) {
  try {
    const std::optional<Arguments> arguments = parse_arguments(count, words);
    const Exit status = arguments ? arguments->command(*arguments) : Exit::success;
    if (!std::cout.flush()) fail(ErrorCode::file, "cannot write to standard output");
    return status;
  } catch (const Error& error) {
    tell("lockstep", error.what());
    return is_bad_input(error.code()) ? Exit::bad_input : Exit::failure;
  } catch (const std::filesystem::filesystem_error& error) {
    tell("lockstep", concat(error.path1().string(), ": ", error.code().message()));
    return Exit::bad_input;
  } catch (const std::bad_alloc&) {
    tell("lockstep", "out of memory");
  } catch (const std::exception& error) {
    tell("lockstep", error.what());
  }
  return Exit::failure;
}

}  // namespace
}  // namespace lockstep::cli

int main(int count, char** words) { return static_cast<int>(lockstep::cli::run(count, words)); }
