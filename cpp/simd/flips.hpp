// Fields brought up to date by adding and subtracting the weights of the units that flipped.
#pragma once

#include "simd/vector.hpp"

namespace tauboltz::simd {
namespace {

inline size_t count_flips(const std::uint8_t* from, const std::uint8_t* to, size_t n) {
  size_t count = 0;
  for (size_t byte = 0; 8 * byte < n; byte += 8) {
    count += static_cast<size_t>(
        __builtin_popcountll(load<std::uint64_t>(from + byte) ^ load<std::uint64_t>(to + byte)));
  }
  return count;
}

// Part of one row's flips: the units that went off, then those that came on.
struct FlipList {
  const std::uint32_t *first, *middle, *end;
  const float* before;
  float* after;
};

constexpr size_t listed_units = 1024;

// Appends the units from `first` on that are set in `in` and not in `out`.
TAUBOLTZ_INLINE std::uint32_t* list_units(const std::uint8_t* in, const std::uint8_t* out,
                                          size_t first, size_t width, std::uint32_t* end) {
  for (size_t k = first; k < least(first + listed_units, width); k += 64) {
    auto word = load<std::uint64_t>(in + k / 8) & ~load<std::uint64_t>(out + k / 8);
    for (; word != 0; word &= word - 1) *end++ = k + static_cast<size_t>(__builtin_ctzll(word));
  }
  return end;
}

// All rows pass over one tile of the weights while it is in cache. Subtracting comes first, so
// every partial sum is the field of some state.
inline void apply_lists(const FlipList* lists, const FlipList* end, ConstReals weights,
                        size_t left) {
  for_each_tile<8 * lanes>(
      left, round_up(weights.width, row_padding), [&](auto vectors, size_t column) {
        for (const FlipList* list = lists; list != end; ++list) {
          Vec sums[vectors.value];
#pragma GCC unroll 16
          for (size_t v = 0; v < vectors.value; ++v)
            sums[v] = load(list->before + column + v * lanes);
          for (const std::uint32_t* unit = list->first; unit != list->middle; ++unit) {
            const float* row = weights[*unit] + column;
#pragma GCC unroll 16
            for (size_t v = 0; v < vectors.value; ++v) sums[v] -= load(row + v * lanes);
          }
          for (const std::uint32_t* unit = list->middle; unit != list->end; ++unit) {
            const float* row = weights[*unit] + column;
#pragma GCC unroll 16
            for (size_t v = 0; v < vectors.value; ++v) sums[v] += load(row + v * lanes);
          }
          float* after = list->after + column;
#pragma GCC unroll 16
          for (size_t v = 0; v < vectors.value; ++v) store(after + v * lanes, sums[v]);
        }
      });
}

inline void apply_flips(const Flips* rows, size_t count, ConstReals weights, size_t left) {
  constexpr size_t most_lists = 256, most_units = 32 * listed_units;
  FlipList lists[most_lists];
  auto* const units = static_cast<std::uint32_t*>(scratch(4 * most_units));
  FlipList* list = lists;
  std::uint32_t* end = units;
  for (const Flips* row = rows; row != rows + count; ++row) {
    for (size_t k = 0; k < weights.rows; k += listed_units) {
      if (list == lists + most_lists || end > units + most_units - listed_units) {
        apply_lists(lists, list, weights, left);
        list = lists;
        end = units;
      }
      std::uint32_t* first = end;
      std::uint32_t* middle = list_units(row->from, row->to, k, weights.rows, first);
      end = list_units(row->to, row->from, k, weights.rows, middle);
      *list++ = {first, middle, end, k == 0 ? row->before : row->after, row->after};
    }
  }
  apply_lists(lists, list, weights, left);
}

}  // namespace
}  // namespace tauboltz::simd
