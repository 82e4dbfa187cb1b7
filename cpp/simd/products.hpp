// The choice among the matrix products.
#pragma once

#include "simd/bit_products.hpp"
#include "simd/real_products.hpp"

namespace tauboltz::simd {
namespace {

inline void multiply(const Product& p) {
  if (p.bits.data == nullptr) return multiply_reals(p);
  if (p.is_integer) return multiply_bits<Words>(p);
  multiply_bits<Vec>(p);
}

}  // namespace
}  // namespace tauboltz::simd
