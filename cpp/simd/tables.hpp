// The method of four Russians: the 16 sums of four rows of the right factor are tabulated once, and
// then a row of bits takes one look-up for four bits. V is Vec, or Words for sums of integers.
#pragma once

#include "simd/right_factor.hpp"

namespace tauboltz::simd {
namespace {

// One pass over the rows covers this much of the right factor. Its tables take 24 KB, which leaves
// some of a first-level cache.
constexpr size_t pass_groups = pass_depth / 4, pass_columns = 32;

template <class V, size_t vectors>
struct alignas(64) Tables {
  V entries[16 * pass_groups + 1][vectors];  // The last is zero.

  TAUBOLTZ_INLINE Tables() {
    for (size_t group = 0; group <= pass_groups; ++group) {
      for (V& zero : entries[16 * group]) zero = V{};
    }
  }

  // Fills the first `used` vectors of each entry.
  template <size_t used>
  TAUBOLTZ_INLINE void fill(const Product& p, size_t k, size_t column) {
    for (size_t group = 0; group < pass_groups && k + 4 * group < p.bits.width; ++group) {
      for (size_t v = 0; v < used; ++v) {
        Vec rows[4];
        V sums[16];
        load_right(p, p.bits.width, k + 4 * group, column + v * lanes, rows);
#pragma GCC unroll 16
        for (unsigned entry = 1; entry < 16; ++entry) {
          const int top = 31 - __builtin_clz(entry);
          const unsigned rest = entry ^ (1U << top);
          sums[entry] = rest == 0 ? cast<V>(rows[top]) : sums[rest] + cast<V>(rows[top]);
          entries[16 * group + entry][v] = sums[entry];
        }
      }
    }
  }

  template <size_t used>
  TAUBOLTZ_INLINE void add(size_t byte_offset, size_t group, V (&sums)[used]) const {
    const char* entry = reinterpret_cast<const char*>(entries) + byte_offset;
#pragma GCC unroll 8
    for (size_t v = 0; v < used; ++v) {
      sums[v] += load<V>(entry + 16 * group * sizeof entries[0] + v * sizeof(V));
    }
  }
};

}  // namespace
}  // namespace tauboltz::simd
