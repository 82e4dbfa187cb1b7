// Draws from a Gaussian base, and weighs states against it.
#include <cmath>
#include <numbers>

#include "models/energy.hpp"

namespace tauboltz {

GaussianPath::GaussianPath(const EnergyModel& model)
    : Path(model.visible(), 2 * (spaced(model.visible().width) + model.visible().width)),
      model_(model),
      means_(spaced(visible_.width)),
      deviations_(2 * means_),
      log_normalisers_(deviations_ + visible_.width) {}

void GaussianPath::set_site(float* base, size_t site, double mean, double deviation) const {
  base[means_ + site] = static_cast<float>(mean);
  base[deviations_ + site] = static_cast<float>(deviation);
  base[log_normalisers_ + site] =
      static_cast<float>(std::log(deviation * std::sqrt(2 * std::numbers::pi)));
}

double GaussianPath::log_density(const float* base, const float* values) const {
  double total = 0;
  for (size_t site = 0; site < visible_.width; ++site) {
    if (std::isnan(values[site])) continue;
    const double standard =
        (static_cast<double>(values[site]) - means(base)[site]) / deviations(base)[site];
    total -= standard * standard / 2 + base[log_normalisers_ + site];
  }
  return total;
}

void GaussianPath::draw(const float* base, States& states, size_t row, Stream& stream) const {
  Path::draw(base, states, row, stream);
  float* values = states.values(row);
  for (size_t site = 0; site < visible_.width; ++site) {
    values[site] = means(base)[site] + deviations(base)[site] * values[site];
  }
}

double GaussianPath::log_partition(const float* base, const float* clamp) const {
  return clamp == nullptr ? 0 : log_density(base, clamp);
}

void GaussianPath::log_weight_changes(const Rows& rows, size_t count, Bases bases,
                                      const float* from, const float* to, Matrix& /*scratch*/,
                                      double* out) const {
  for (size_t row = 0; row < count; ++row) {
    out[row] = (double{from[row]} - to[row]) *
               (model_.energy(rows, row) + log_density(bases[row], rows.visible.values(row)));
  }
}

}  // namespace tauboltz
