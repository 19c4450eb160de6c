#pragma once
#include <cstdlib>
#define TUNE(name, fallback)                                                              \
  ([] {                                                                                   \
    static const int v = std::getenv(#name) ? std::atoi(std::getenv(#name)) : (fallback); \
    return v;                                                                             \
  }())
