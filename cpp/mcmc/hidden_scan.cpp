// One pass over the hidden units, for all rows together.
#include "mcmc/hidden_scan.hpp"

#include <cmath>

#include "simd/kernels.hpp"

namespace tauboltz {

void HiddenScan::run(Chains& chains, States& hidden, Reals visible_fields) {
  const size_t count = chains.n_rows(), rungs = chains.rungs;
  const SweepWeights& weights = model_.sweep_weights();
  const float low = model_.hidden().value_of_state(0), high = model_.hidden().value_of_state(1);
  flipped_.resize(count);
  changes_.resize(count);
  scales_.resize(count);
  present_.resize(count);
  proposed_.resize(count);
  const Reals flipped = flipped_.view(0, count);
  model_.visible().log_partition(visible_fields, present_.data());

  for (size_t unit = 0; unit < hidden.width(); ++unit) {
    for (size_t row = 0; row < count; ++row) {
      changes_[row] = low + high - 2 * hidden.get(row, unit);
      scales_[row] = chains.betas[row] * changes_[row];
    }
    simd::kernels().add_scaled(visible_fields, scales_.data(), weights.to_visible.weights[unit],
                               flipped);
    model_.visible().log_partition(flipped, proposed_.data());

    const float own_bias = weights.to_hidden.bias[unit];
    // The unit is high if the logistic noise is below its log odds.
    const auto decide = [&](size_t row, double noise) {
      const float base = chains.bases()[row][model_.hidden_offset() + unit];
      const float change = changes_[row], bias = base + chains.betas[row] * (own_bias - base);
      const double gain = proposed_[row] - present_[row] + change * bias;
      if (!((change > 0 ? noise : -noise) < gain)) return;
      hidden.set(row, unit, change > 0 ? high : low);
      std::copy_n(flipped[row], flipped.width, visible_fields[row]);
      present_[row] = proposed_[row];
    };
    for (size_t first = 0; first < count; first += rungs) {
      const bool leads = first < chains.n_paired_rows();
      for (size_t row = first; row < first + rungs; ++row) {
        const double uniform = chains.streams[row].uniform();
        const double noise = std::log(uniform / (1 - uniform));
        decide(row, noise);
        if (leads) decide(row + rungs, noise);
      }
      if (leads) first += rungs;
    }
  }
}

}  // namespace tauboltz
