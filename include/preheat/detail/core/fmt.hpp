#pragma once

// Before release 10, fmt turns constexpr off for nvcc, and then does not compile there as C++20.
#if defined(__NVCC__) && !defined(FMT_USE_CONSTEXPR)
#define FMT_USE_CONSTEXPR 1
#endif

#include <fmt/format.h>
