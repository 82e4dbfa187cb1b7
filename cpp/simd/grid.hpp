// Weights rounded to a grid on which their sums are exact.
#pragma once

#include "simd/rows.hpp"

namespace tauboltz::simd {
namespace {

inline void add_magnitudes(ConstReals values, float* of_columns, double* of_rows) {
  total_rows(values, of_rows, [&](Vec value, size_t i) {
    store(of_columns + i, load(of_columns + i) + abs(value));
    return abs(value);
  });
}

inline void round_to_grid(const float* values, size_t n, float spacing, float* out) {
  const Vec large = splat(spacing * 0x1p23F);  // Adding it rounds off all that is finer.
  for (size_t i = 0; i < n; i += lanes) {
    const Vec value = load(values + i), shift = value < 0 ? -large : large;
    store(out + i, (value + shift) - shift);
  }
}

}  // namespace
}  // namespace tauboltz::simd
