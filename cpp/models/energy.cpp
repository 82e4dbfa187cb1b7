// Keeps a user's energies beside their states, and fits the Gaussian base.
#include "models/energy.hpp"

#include <cmath>
#include <numbers>
#include <stdexcept>

namespace tauboltz {

// The base fields stay zero, so the units themselves draw standard normal noise.
EnergyModel::EnergyModel(std::span<const float> means, std::span<const float> deviations,
                         size_t n_parameters, bool has_gradient, Functions functions)
    : Model(make_units("unit_gaussian", means.size(), 0), (has_gradient ? means.size() : 0) + 2),
      functions_(std::move(functions)),
      gradient_width_(has_gradient ? means.size() : 0),
      deviations_(reference.size()),
      log_normalisers_(deviations_ + means.size()) {
  if (deviations.size() != means.size() || n_parameters == 0) {
    throw std::invalid_argument("impossible energy-based model");
  }
  // A guess at vectorised NumPy. All runs on one thread, so there is no work to share.
  const double work =
      300 + 30 * static_cast<double>(means.size()) + 0.3 * static_cast<double>(n_parameters);
  traits_ = {.n_sites = means.size(), .sweep_work = work, .is_native = false};
  add_block("parameters", 0, n_parameters);
  allocate_blocks();
  reference.resize(log_normalisers_ + means.size() + 1);
  for (size_t site = 0; site < means.size(); ++site) set_base(site, means[site], deviations[site]);
  set_step_size(0.5F);
}

void EnergyModel::set_base(size_t site, double mean, double deviation) {
  reference[spaced(visible_->width) + site] = static_cast<float>(mean);
  reference[deviations_ + site] = static_cast<float>(deviation);
  reference[log_normalisers_ + site] =
      static_cast<float>(std::log(deviation * std::sqrt(2 * std::numbers::pi)));
}

double EnergyModel::base_log_density(const float* values) const {
  const float *means = base_means(), *deviations = base_deviations();
  double total = 0;
  for (size_t site = 0; site < visible_->width; ++site) {
    if (std::isnan(values[site])) continue;
    const double standard = (static_cast<double>(values[site]) - means[site]) / deviations[site];
    total -= standard * standard / 2 + reference[log_normalisers_ + site];
  }
  return total;
}

void EnergyModel::compute_fields(Rows& rows, size_t first, size_t count, Team& /*team*/) const {
  if (count == 0) return;
  std::vector<double> energies(count);
  const Reals gradients{rows.fields[first], rows.fields.stride(), count, gradient_width_};
  functions_.evaluate(values(), rows.visible.reals(first, count), energies.data(), gradients);
  for (size_t row = 0; row < count; ++row) {
    const double energy = std::min(energies[row], forbidden);
    float* parts = gradients[row] + gradient_width_;
    parts[0] = static_cast<float>(energy);
    parts[1] = static_cast<float>(energy - parts[0]);
  }
}

void EnergyModel::log_weights(const Rows& rows, size_t count, double* out) const {
  for (size_t row = 0; row < count; ++row) {
    out[row] = allows(rows, row) ? -energy(rows, row) : -INFINITY;
  }
}

void EnergyModel::log_weight_changes(const Rows& rows, size_t count, const float* from,
                                     const float* to, Matrix& /*scratch*/, double* out) const {
  for (size_t row = 0; row < count; ++row) {
    out[row] = (double{from[row]} - to[row]) *
               (energy(rows, row) + base_log_density(rows.visible.values(row)));
  }
}

void EnergyModel::add_statistics(Rows& rows, size_t count, const float* weights, float* gradient,
                                 Team& /*team*/) const {
  functions_.subtract_gradient(values(), rows.visible.reals(0, count), weights, gradient);
}

// A constant column says nothing of its scale, and keeps the deviation that it had.
void EnergyModel::fit_reference(Rows& anchors, Team& /*team*/) {
  const ConstReals states = anchors.visible.reals(0, anchors.size());
  const auto count = static_cast<double>(states.rows);
  for (size_t site = 0; site < states.width; ++site) {
    double total = 0, squares = 0;
    for (size_t row = 0; row < states.rows; ++row) {
      const double offset = static_cast<double>(states[row][site]) - states[0][site];
      total += offset;
      squares += offset * offset;
    }
    const double deviation = std::sqrt((squares - total * total / count) / count);
    set_base(site, states[0][site] + total / count,
             deviation > 1e-30 ? deviation : base_deviations()[site]);
  }
}

void EnergyModel::draw_base(States& states, size_t row, Stream& stream) const {
  Model::draw_base(states, row, stream);
  float* values = states.values(row);
  for (size_t site = 0; site < visible_->width; ++site) {
    values[site] = base_means()[site] + base_deviations()[site] * values[site];
  }
}

double EnergyModel::base_log_partition(const float* clamp) const {
  return clamp == nullptr ? 0 : base_log_density(clamp);
}

}  // namespace tauboltz
