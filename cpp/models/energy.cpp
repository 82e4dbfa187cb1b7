// Keeps a user's energies beside their states, and fits the Gaussian base.
#include "models/energy.hpp"

#include <cmath>
#include <stdexcept>

namespace tauboltz {

EnergyModel::EnergyModel(std::span<const float> means, std::span<const float> deviations,
                         size_t n_parameters, bool has_gradient, Functions functions)
    : Model(make_units("unit_gaussian", means.size(), 0), (has_gradient ? means.size() : 0) + 2),
      functions_(std::move(functions)),
      gradient_width_(has_gradient ? means.size() : 0) {
  if (deviations.size() != means.size() || n_parameters == 0) {
    throw std::invalid_argument("impossible energy-based model");
  }
  // A guess at vectorised NumPy. All runs on one thread, so there is no work to share.
  const double work =
      300 + 30 * static_cast<double>(means.size()) + 0.3 * static_cast<double>(n_parameters);
  traits_ = {.n_sites = means.size(), .sweep_work = work, .is_native = false};
  add_block("parameters", 0, n_parameters);
  allocate_blocks();
  set_path(std::make_unique<GaussianPath>(*this));
  for (size_t site = 0; site < means.size(); ++site) {
    gaussian().set_site(base.data(), site, means[site], deviations[site]);
  }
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

void EnergyModel::add_statistics(Rows& rows, size_t count, const float* weights, float* gradient,
                                 Team& /*team*/) const {
  functions_.subtract_gradient(values(), rows.visible.reals(0, count), weights, gradient);
}

// A constant column says nothing of its scale, and keeps the deviation that it had.
void EnergyModel::fit_to(Rows& anchors, Team& /*team*/) {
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
    gaussian().set_site(base.data(), site, states[0][site] + total / count,
                        deviation > 1e-30 ? deviation : gaussian().deviations(base.data())[site]);
  }
}

}  // namespace tauboltz
