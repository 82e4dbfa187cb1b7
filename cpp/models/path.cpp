// The parts of a path that depend on the visible layer alone.
#include "models/path.hpp"

#include <cmath>

namespace tauboltz {

void temper(ConstReals fields, const float* betas, Bases bases, size_t offset, Reals out) {
  const size_t run = bases.each != nullptr ? 1 : fields.rows;
  for (size_t row = 0; row < fields.rows; row += run) {
    simd::kernels().temper(fields.slice(row, run), betas + row, bases[row] + offset,
                           out.slice(row, run));
  }
}

void Path::draw(const float* base, States& states, size_t row, Stream& stream) const {
  visible_.draw({base, 0, 1, visible_.width}, &stream, states, row);
}

double Path::log_partition(const float* base, const float* clamp) const {
  double total = 0;
  visible_.log_partition({base, 0, 1, visible_.width}, &total);
  for (size_t site = 0; clamp != nullptr && site < visible_.sites; ++site) {
    if (std::isnan(clamp[site])) continue;
    total += visible_.site_log_probability(base, site, clamp[site]);
  }
  return total;
}

void Path::fit(const float* means, size_t n_rows, float scrambled, float* base) const {
  fit_layer(visible_, means, n_rows, scrambled, base);
}

void Path::fit_layer(const Units& units, const float* means, size_t n_rows, float scrambled,
                     float* fields) {
  if (units.n_states == 0) scrambled = 0;
  Buffer mixed(spaced(units.width));
  units.mean({mixed.data(), 0, 1, units.width}, &scrambled);
  for (size_t i = 0; i < units.width; ++i) mixed[i] += (1 - scrambled) * means[i];
  units.fields_for_means(mixed.data(), n_rows, fields);
}

}  // namespace tauboltz
