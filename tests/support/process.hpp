// Watching and changing the state of the whole process.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "lockstep/api.hpp"

namespace lockstep::test {

/// How often this thread has called operator new.
Index allocations_by_this_thread();

/// Whether `body` returns true in a forked child. A child that hangs is ended after some minutes.
bool holds_in_child(const std::function<bool()>& body);

/// Sets an environment variable, or removes it, while this object lives.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  const char* name_;
  std::optional<std::string> before_;
};

}  // namespace lockstep::test
