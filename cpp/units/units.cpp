// The register of unit types, and what they all share.
#include "units/units.hpp"

#include <cmath>
#include <stdexcept>

#include "simd/kernels.hpp"

namespace tauboltz {

std::unique_ptr<Units> make_units(const std::string& kind, size_t sites, size_t n_states) {
  if (sites == 0 || sites > size_t{1} << 31U) throw std::invalid_argument("impossible layer size");
  if (kind == "binary") return make_binary(sites);
  if (kind == "spin") return make_spin(sites);
  if (kind == "potts") return make_potts(sites, n_states);
  if (kind == "gaussian") return make_gaussian(sites, true);
  if (kind == "unit_gaussian") return make_gaussian(sites, false);
  if (kind == "relu") return make_relu(sites);
  throw std::invalid_argument("unknown unit type '" + kind + "'");
}

// For sites of one unit with two states.
double Units::site_log_probability(const float* fields, size_t site, float value) const {
  const double other = value_of_state(0) + value_of_state(1) - value;
  const double against = fields[site] * (other - value);
  return -std::max(against, 0.0) - std::log1p(std::exp(-std::abs(against)));
}

void Units::overwrite(States& states, size_t row, const float* values) const {
  for (size_t site = 0; site < sites; ++site) {
    if (!std::isnan(values[site])) set(states, row, site, values[site]);
  }
}

double dot(const States& states, size_t row, const float* plus, const float* minus) {
  return states.coding() == Coding::bits
             ? simd::kernels().dot_bits(states.bytes(row), plus, minus, states.width())
             : simd::kernels().dot_reals(states.values(row), plus, minus, states.width());
}

void add_rows(const States& states, size_t first, size_t count, const float* weights,
              float* total) {
  if (states.coding() == Coding::bits) {
    simd::kernels().sum_bits(states.bits(first, count), weights, total);
  } else {
    simd::kernels().sum_reals(states.reals(first, count), weights, total);
  }
}

float log_count(float frequency, size_t n_rows) {
  return std::log(std::max(frequency, 0.0F) * static_cast<float>(n_rows) + 0.5F);
}

}  // namespace tauboltz
