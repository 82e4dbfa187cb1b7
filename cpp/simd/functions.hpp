// Elementary functions and random numbers, a vector at a time. docs/performance.md has the errors.
#pragma once

#include "simd/vector.hpp"

namespace tauboltz::simd {
namespace {

// Horner's rule; the constant term comes first.
template <size_t n>
TAUBOLTZ_INLINE Vec polynomial(Vec x, const float (&coefficients)[n]) {
  Vec sum = splat(coefficients[n - 1]);
#pragma GCC unroll 16
  for (size_t i = 2; i <= n; ++i) sum = sum * x + coefficients[n - i];
  return sum;
}

constexpr float rounder = 0x1.8p23F;  // Adding it leaves the nearest integer in the low bits.
// A fit of exp within half of log 2 from zero.
constexpr float exp_series[] = {1.0F,         0.999999707F,  0.499991495F,
                                0.166676363F, 0.0418979388F, 0.00829031107F};

// For x at most 80. Arguments below -80 count as -80.
TAUBOLTZ_INLINE Vec exp(Vec x) {
  x = max(x, splat(-80));
  const Vec shifted = x * 1.44269504F + rounder;
  const Vec power = shifted - rounder;
  const Vec rest = x - power * 0.693359375F + power * 2.12194440e-4F;
  const Vec series = polynomial(rest, exp_series);
  return cast<Vec>(cast<Words>(series) + (cast<Words>(shifted) << 23U));
}

// exp(-|x|), the odds of the less likely state. One step reduces the argument: the error of that
// is less than the rounding of x itself.
TAUBOLTZ_INLINE Vec lesser_odds(Vec x) {
  const Vec size = min(abs(x), splat(80));
  const Vec shifted = rounder - size * 1.44269504F;
  const Vec rest = (rounder - shifted) - size * 1.44269504F;
  constexpr float l1 = 0.693147181F, l2 = l1 * l1, l4 = l2 * l2;
  const Vec series =
      polynomial(rest, {1.0F, exp_series[1] * l1, exp_series[2] * l2, exp_series[3] * l2 * l1,
                        exp_series[4] * l4, exp_series[5] * l4 * l1});
  return cast<Vec>(cast<Words>(series) + (cast<Words>(shifted) << 23U));
}

// For positive x, from the series of atanh on a mantissa between sqrt(1/2) and sqrt(2).
TAUBOLTZ_INLINE Vec log(Vec x) {
  const Ints power = cast<Ints>(cast<Words>(x) - 0x3F3504F3U) >> 23;
  const Vec mantissa = cast<Vec>(cast<Words>(x) - (cast<Words>(power) << 23U));
  const Vec s = (mantissa - 1) / (mantissa + 1);
  return __builtin_convertvector(power, Vec) * 0.693147181F +
         s * polynomial(s * s, {2.0F, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9});
}

// log(a / b) for a and b within a factor of two, from the same series with one division.
TAUBOLTZ_INLINE Vec log_near_one(Vec a, Vec b) {
  const Vec s = (a - b) / (a + b);
  return s *
         polynomial(s * s, {2.0F, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9, 2.0F / 11, 2.0F / 13});
}

TAUBOLTZ_INLINE Vec sigmoid(Vec x) { return 1 / (1 + exp(min(-x, splat(80)))); }

// The Mills ratio Q(z) / phi(z) for z >= 0: a Chebyshev fit in t = 1 / (1 + z / 4).
TAUBOLTZ_INLINE Vec mills_ratio(Vec z) {
  const Vec t = 1 / (1 + 0.25F * z);
  return t * polynomial(2 * t - 1, {0.473304766F, 0.380942574F, 0.242602388F, 0.116888341F,
                                    0.0378479593F, 0.0047073802F, -0.00218066062F, -0.000979676234F,
                                    8.36651375e-05F, 9.84613329e-05F, -1.04859512e-06F});
}

// 32 random bits for each unit: a hash of the unit's number under a 64-bit key, so that a draw does
// not depend on the vector width.
TAUBOLTZ_INLINE Words random_words(std::uint64_t key, size_t first) {
  constexpr std::uint32_t golden = 0x9E3779B9U;
  Words x = cast<Words>(lane_numbers()) * golden +
            (static_cast<std::uint32_t>(first) * golden + static_cast<std::uint32_t>(key));
  x = (x ^ (x >> 16U)) * 0x21F0AAADU + static_cast<std::uint32_t>(key >> 32U);
  x = (x ^ (x >> 15U)) * 0x735A2D97U;
  x = (x ^ (x >> 15U)) * 0x846CA68BU;
  return x;  // The low bits are weaker, but only ever break ties.
}

// On a grid of 2^-31, with full relative precision near zero.
TAUBOLTZ_INLINE Vec uniform(Words words) {
  return __builtin_convertvector(cast<Ints>(words >> 1U), Vec) * 0x1p-31F + 0x1p-32F;
}

// Box and Muller; the sine of half a turn has the same law as that of a whole one.
TAUBOLTZ_INLINE Vec normal(std::uint64_t radius_key, std::uint64_t angle_key, size_t first) {
  const Vec radius = sqrt(max(-2 * log(uniform(random_words(radius_key, first))), Vec{}));
  const Vec angle = (uniform(random_words(angle_key, first)) - 0.5F) * 3.14159265F;
  return radius * angle *
         polynomial(angle * angle,
                    {1.0F, -1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362880, -1.0F / 39916800});
}

}  // namespace
}  // namespace tauboltz::simd
