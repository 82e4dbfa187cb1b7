// Sums and maps over rows that every unit type shares.
#pragma once

#include "simd/vector.hpp"

namespace tauboltz::simd {
namespace {

// out = f(field, first, row) over the padded rows, and zero in the padding.
template <class F>
TAUBOLTZ_INLINE void map_rows(ConstReals fields, Reals out, const F& f) {
  for (size_t row = 0; row < fields.rows; ++row) {
    for (size_t i = 0; i < round_up(fields.width, row_padding); i += lanes) {
      store(out[row] + i, inside(f(load(fields[row] + i), i, row), i, fields.width));
    }
  }
}

// out = the sum of f(field, first) over each row.
template <class F>
TAUBOLTZ_INLINE void total_rows(ConstReals fields, double* out, const F& f) {
  for (size_t row = 0; row < fields.rows; ++row) {
    Total total;
    for (size_t i = 0; i < fields.width; i += lanes) {
      total.add(inside(f(load(fields[row] + i), i), i, fields.width));
    }
    out[row] = total.value();
  }
}

TAUBOLTZ_INLINE Vec tempered(Vec field, float beta, Vec base) {
  return beta * field + (1 - beta) * base;
}

inline void temper(ConstReals fields, const float* betas, const float* base, Reals out) {
  for (size_t row = 0; row < fields.rows; ++row) {
    const float beta = betas[row];
    for (size_t i = 0; i < round_up(fields.width, row_padding); i += lanes) {
      store(out[row] + i, tempered(load(fields[row] + i), beta, load(base + i)));
    }
  }
}

inline void add_scaled(ConstReals fields, const float* scales, const float* vector, Reals out) {
  map_rows(fields, out,
           [&](Vec field, size_t i, size_t row) { return field + scales[row] * load(vector + i); });
}

inline double dot_bits(const std::uint8_t* state, const float* plus, const float* minus, size_t n) {
  Total total;
  for (size_t i = 0; i < n; i += lanes) {
    total.add(keep(bits_at(state, i), load(plus + i) - load(minus + i)));
  }
  return total.value();
}

inline double dot_reals(const float* state, const float* plus, const float* minus, size_t n) {
  Total total;
  for (size_t i = 0; i < n; i += lanes) {
    total.add(load(state + i) * (load(plus + i) - load(minus + i)));
  }
  return total.value();
}

inline void dot_rows(ConstReals rows, const float* vector, float* out) {
  for (size_t row = 0; row < rows.rows; ++row) {
    Vec sum{};
    for (size_t i = 0; i < rows.width; i += lanes) sum += load(rows[row] + i) * load(vector + i);
    out[row] = sum_of_lanes(sum);
  }
}

// total += the sum over rows of term(row, first). Four sums at once hide the adder's latency.
template <class Term>
TAUBOLTZ_INLINE void sum_rows(size_t rows, size_t width, float* total, const Term& term) {
  for (size_t first = 0; first < rows; first += 32) {
    const size_t last = least(rows, first + 32);
    for (size_t i = 0; i < width; i += lanes) {
      Vec sums[4] = {};
      size_t row = first;
      for (; row + 4 <= last; row += 4) {
#pragma GCC unroll 4
        for (size_t j = 0; j < 4; ++j) sums[j] += term(row + j, i);
      }
      for (; row < last; ++row) sums[0] += term(row, i);
      store(total + i, load(total + i) + ((sums[0] + sums[1]) + (sums[2] + sums[3])));
    }
  }
}

inline void sum_bits(ConstBits states, const float* weights, float* total) {
  sum_rows(states.rows, states.width, total, [&](size_t row, size_t i) {
    return keep(bits_at(states[row], i), splat(weights != nullptr ? weights[row] : 1));
  });
}

inline void sum_reals(ConstReals states, const float* weights, float* total) {
  sum_rows(states.rows, states.width, total, [&](size_t row, size_t i) {
    return load(states[row] + i) * (weights != nullptr ? weights[row] : 1);
  });
}

inline void sum_squares(ConstReals values, const float* scales, double* out) {
  total_rows(values, out, [&](Vec x, size_t i) { return x * x * load(scales + i); });
}

}  // namespace
}  // namespace tauboltz::simd
