// Exact draws of binary units at the cost of 16-bit sums. A coarse field and a bound on its error
// settle nearly every draw; only where the uniform falls within that error is the field computed.
#pragma once

#include "simd/right_factor.hpp"
#include "simd/two_states.hpp"

namespace tauboltz::simd {
namespace {

// The largest size that a sum of some of these weights can have.
TAUBOLTZ_INLINE float largest_sum(const float* weights, size_t count) {
  Vec sizes[2] = {}, sums[2] = {};
  for (size_t first = 0; first < count; first += 2 * lanes) {
    for (size_t i = 0; i < 2 && first + i * lanes < count; ++i) {
      const Vec weight = load(weights + first + i * lanes);
      sizes[i] += abs(weight);
      sums[i] += weight;
    }
  }
  return (sum_of_lanes(sizes[0] + sizes[1]) + __builtin_fabsf(sum_of_lanes(sums[0] + sums[1]))) / 2;
}

// Rounds a vector of units' weights, one input after another, and keeps account of the errors.
struct Rounding {
  Vec scale, sizes{}, sum{};

  // The number of steps is in the low bits.
  TAUBOLTZ_INLINE Words operator()(Vec weight) {
    const Vec shifted = weight * scale + rounder, error = weight * scale - (shifted - rounder);
    sizes += abs(error);
    sum += error;
    return cast<Words>(shifted);
  }
  // The errors of one sign can all add up.
  TAUBOLTZ_INLINE Vec bound() const { return (sizes + abs(sum)) / 2 / scale; }
};

inline void coarsen(ConstReals weights, float* spacings, float* errors, Reals out) {
  const Product reader{
      .right = weights.data, .right_stride = weights.stride, .right_transposed = true};
  const size_t depth = weights.width;
  const float steps = 32700 - static_cast<float>(depth) / 2;  // Rounding may add half a step each.
  for (size_t first = 0; first < weights.rows; first += 32) {
    for (size_t unit = first; unit < first + 32; ++unit) {
      spacings[unit] =
          1e-20F + (unit < weights.rows ? largest_sum(weights[unit], depth) / steps : 0);
    }
    for (size_t unit = first; unit < first + 16; unit += lanes) {
      Rounding round_low{1 / load(spacings + unit)}, round_high{1 / load(spacings + unit + 16)};
      for (size_t k = 0; k < depth; k += 4) {
        // The next stripe is fetched meanwhile, a line for each line that is read.
        for (size_t i = 0; i < lanes / 2; ++i) {
          __builtin_prefetch(
              weights[unit + 32 + k % 16 / 4 * (lanes / 4) + i / 2 + i % 2 * 16] + k / 16 * 16, 0,
              2);
        }
        Vec low[4], high[4] = {};
        load_right(reader, depth, k, unit, low);
        if (first + 16 < weights.rows) load_right(reader, depth, k, unit + 16, high);
#pragma GCC unroll 4
        for (size_t j = 0; j < 4; ++j) {
          store(out[k + j] + unit - first / 2,
                round_low(low[j]) - cast<std::uint32_t>(rounder) + (round_high(high[j]) << 16U));
        }
      }
      store(errors + unit, round_low.bound());
      store(errors + unit + 16, round_high.bound());
    }
  }
}

// Draws the 32 units from `first` on by their coarse fields, and returns those that are in doubt.
// Under an error e, a draw can be wrong only if |margin| < odds (exp(e) - 1). Up to the largest
// error that is screened, exp(e) - 1 < e (1 + e).
template <bool is_tempered>
TAUBOLTZ_INLINE std::uint32_t screen(const Screening& s, size_t row, size_t first,
                                     std::uint64_t key, std::uint32_t& bits) {
  std::uint32_t doubts = bits = 0;
  const float beta = is_tempered ? s.tempering.betas[row] : 1;
  const float* base = is_tempered ? s.tempering.bases[row] + s.tempering.offset : nullptr;
#pragma GCC unroll 4
  for (size_t i = 0; i < 16; i += lanes) {
    // In 2^-16 of a field. The high half is read with the low one as a fraction, of at most half a
    // step.
    Vec sums[2] = {};
    for (size_t panel = 0; panel < s.spacings.rows; ++panel) {
      const auto word = load<Words>(s.sums[row * s.spacings.rows + panel] + first / 2 + i);
      const float* spacings = s.spacings[panel] + first + i;
      sums[0] += __builtin_convertvector(cast<Ints>(word << 16U), Vec) * load(spacings);
      sums[1] += __builtin_convertvector(cast<Ints>(word), Vec) * load(spacings + 16);
    }
#pragma GCC unroll 2
    for (size_t half = 0; half < 2; ++half) {
      const size_t place = i + 16 * half, unit = first + place;
      Vec field = sums[half] * 0x1p-16F + load(s.bias + unit);
      if (is_tempered) field = tempered(field, beta, load(base + unit));
      const Vec odds = lesser_odds(field), error = load(s.errors + unit);
      const Words words = random_words(key, unit);
      bits |= draw_bits(field, odds, words) << place;
      doubts |= bits_less(abs(margin(field, odds, words)), odds * (error * error + error)) << place;
    }
  }
  return doubts;
}

TAUBOLTZ_INLINE bool draw_exactly(const Screening& s, size_t row, size_t unit, std::uint64_t key) {
  Vec sums[2] = {};
  for (size_t first = 0; first < s.given.width; first += 32) {
    const auto word = load<std::uint32_t>(s.given[row] + first / 8);
    for (size_t i = 0; i < 32 && first + i < s.given.width; i += lanes) {
      sums[i / lanes % 2] += keep(word >> i, load(s.weights[unit] + first + i));
    }
  }
  Vec field = splat(sum_of_lanes(sums[0] + sums[1]) + s.bias[unit]);
  if (const auto& [betas, bases, offset] = s.tempering; betas != nullptr) {
    field = tempered(field, betas[row], splat(bases[row][offset + unit]));
  }
  return (draw_bits(field, lesser_odds(field), random_words(key, unit)) & 1U) != 0;
}

inline void screened_draw(const Screening& screening, Bits out) {
  const Screening s = screening;
  const size_t width = s.weights.rows;
  auto* doubts = static_cast<std::uint32_t*>(scratch(round_up(width, 64) / 8));
  doubts[round_up(width, 64) / 32 - 1] = 0;
  for (size_t row = 0; row < out.rows; ++row) {
    const std::uint64_t key = s.streams[row].next();
    for (size_t first = 0; first < width; first += 32) {
      const std::uint32_t inside = ~0U >> (32 - least(width - first, 32));
      std::uint32_t bits = 0;
      doubts[first / 32] =
          inside & (s.tempering.betas != nullptr ? screen<true>(s, row, first, key, bits)
                                                 : screen<false>(s, row, first, key, bits));
      store(out[row] + first / 8, bits & inside);
    }
    for (size_t first = 0; first < width; first += 64) {
      for (auto word = load<std::uint64_t>(doubts + first / 32); word != 0; word &= word - 1) {
        const size_t unit = first + static_cast<size_t>(__builtin_ctzll(word));
        std::uint8_t& byte = out[row][unit / 8];
        byte = (byte & ~(1U << unit % 8)) | (draw_exactly(s, row, unit, key) ? 1U : 0U) << unit % 8;
      }
    }
  }
}

}  // namespace
}  // namespace tauboltz::simd
