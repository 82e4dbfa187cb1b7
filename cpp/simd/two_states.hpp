// Draws, means and log-partitions of binary units, held as bits, and spins, held as reals.
#pragma once

#include "simd/functions.hpp"
#include "simd/rows.hpp"

namespace tauboltz::simd {
namespace {

// The log odds of the upper state, for units held as T.
template <class T>
TAUBOLTZ_INLINE Vec log_odds(const float* fields) {
  return sizeof(T) == 1 ? load(fields) : 2 * load(fields);
}

// Sets 16 units, of which `count` are inside the row, from the low bits. Spins get -1 or +1.
TAUBOLTZ_INLINE void put(std::uint8_t* row, size_t first, unsigned bits, size_t count) {
  store(row + first / 8, static_cast<std::uint16_t>(bits & 0xFFFFU >> (16 - count)));
}
TAUBOLTZ_INLINE void put(float* row, size_t first, unsigned bits, size_t count) {
  for (size_t i = 0; i < 16; i += lanes) {
    store(row + first + i, inside(keep(bits >> i, splat(2)) - 1, i, count));
  }
}

// A unit takes its less likely state when u < odds / (1 + odds): when this margin is positive. That
// keeps both tails as fine as the uniforms' grid. Turning u round at even odds makes the draw rise
// with the log odds, so that rows with close fields and common numbers stay close.
TAUBOLTZ_INLINE Vec margin(Vec log_odds, Vec odds, Words words) {
  const Vec u = uniform(words ^ cast<Words>(cast<Ints>(log_odds) >> 31));
  return (odds - u) - u * odds;
}
TAUBOLTZ_INLINE unsigned draw_bits(Vec log_odds, Vec odds, Words words) {
  return sign_bits(cast<Words>(margin(log_odds, odds, words)) ^ cast<Words>(log_odds));
}

template <class T>
TAUBOLTZ_INLINE unsigned draw_sixteen(const float* fields, size_t first, std::uint64_t key) {
  unsigned bits = 0;
#pragma GCC unroll 4
  for (size_t i = 0; i < 16; i += lanes) {
    const Vec x = log_odds<T>(fields + first + i);
    bits |= draw_bits(x, lesser_odds(x), random_words(key, first + i)) << i;
  }
  return bits;
}

template <class T>
void draw_two_states(ConstReals fields, Stream* streams, View<T> out) {
  const auto draw = [&](size_t row, size_t first, std::uint64_t key) {
    put(out[row], first, draw_sixteen<T>(fields[row], first, key), least(fields.width - first, 16));
  };
  if (fields.width <= 16) {  // The loop over a row would cost as much as the draw.
    for (size_t row = 0; row < fields.rows; ++row) draw(row, 0, streams[row].next());
    return;
  }
  for (size_t row = 0; row < fields.rows; ++row) {
    const std::uint64_t key = streams[row].next();
    for (size_t first = 0; first < fields.width; first += 16) draw(row, first, key);
  }
}

// The sum of softplus(scale field) - shift field over each row, as the positive parts plus the log
// of a product, which takes one logarithm for 64 vectors.
template <int scale, int shift>
TAUBOLTZ_INLINE void sum_softplus(ConstReals fields, double* out) {
  if (fields.width <= lanes) {
    return total_rows(fields, out, [](Vec field, size_t /*first*/) {
      const Vec odds = lesser_odds(float{scale} * field);
      return (shift != 0 ? abs(field) : max(field, Vec{})) + log_near_one(1 + odds, splat(1));
    });
  }
  for (size_t row = 0; row < fields.rows; ++row) {
    Total total;
    for (size_t first = 0; first < fields.width; first += 64 * lanes) {
      Vec product = splat(1);
      for (size_t i = first; i < least(fields.width, first + 64 * lanes); i += lanes) {
        const Vec field = load(fields[row] + i);
        total.add(inside(shift != 0 ? abs(field) : max(field, Vec{}), i, fields.width));
        product += product * inside(lesser_odds(float{scale} * field), i, fields.width);
      }
      total.add(log(product));
    }
    out[row] = total.value();
  }
}

inline void binary_mean(Reals fields, const float* weights) {
  map_rows(fields, fields,
           [&](Vec field, size_t /*first*/, size_t row) { return weights[row] * sigmoid(field); });
}

inline void binary_log_partition(ConstReals fields, double* out) {
  sum_softplus<1, 0>(fields, out);
}

inline double binary_log_partition_gain(const float* fields, const float* base, size_t n,
                                        float from, float to) {
  Total total;
  for (size_t first = 0; first < n; first += 64 * lanes) {
    Vec rise{}, product_before = splat(1), product_after = splat(1);
    for (size_t i = first; i < least(n, first + 64 * lanes); i += lanes) {
      const Vec field = inside(load(fields + i), i, n), start = inside(load(base + i), i, n);
      const Vec before = tempered(field, from, start), after = tempered(field, to, start);
      rise += max(after, Vec{}) - max(before, Vec{});
      product_before += product_before * lesser_odds(before);
      product_after += product_after * lesser_odds(after);
    }
    total.add(rise + log(product_after / product_before));
  }
  return total.value();
}

inline void spin_mean(Reals fields, const float* weights) {
  map_rows(fields, fields, [&](Vec field, size_t /*first*/, size_t row) {
    return weights[row] * (2 * sigmoid(2 * field) - 1);
  });
}

inline void spin_log_partition(ConstReals fields, double* out) { sum_softplus<2, 1>(fields, out); }

}  // namespace
}  // namespace tauboltz::simd
