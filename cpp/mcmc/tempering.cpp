// Metropolis exchanges between rungs, with the hidden layer summed out.
#include "mcmc/tempering.hpp"

#include <cmath>

namespace tauboltz {

std::vector<float> make_ladder(size_t rungs) {
  std::vector<float> ladder(rungs, 1);
  for (size_t rung = 1; rung < rungs; ++rung) {
    ladder[rung] = std::pow(1 - static_cast<float>(rung) / static_cast<float>(rungs - 1), 1.5F);
  }
  return ladder;
}

void Exchanger::exchange(Chains& chains, size_t round) {
  const size_t rungs = chains.rungs, count = chains.n_rows(), lowest = round % 2;
  if (lowest + 1 >= rungs) return;
  scratch_.resize(count);
  present_.resize(count);
  proposed_.resize(count);
  proposed_betas_ = chains.betas;
  for (size_t first = 0; first < count; first += rungs) {
    for (size_t row = first + lowest; row + 1 < first + rungs; row += 2) {
      std::swap(proposed_betas_[row], proposed_betas_[row + 1]);
    }
  }
  model_.tempered_log_weights(chains.rows, count, chains.betas.data(), scratch_, present_.data());
  model_.tempered_log_weights(chains.rows, count, proposed_betas_.data(), scratch_,
                              proposed_.data());

  const auto propose = [&](size_t row, double log_uniform) {
    const double gain = proposed_[row] + proposed_[row + 1] - present_[row] - present_[row + 1];
    if (!(log_uniform < gain)) return;
    chains.rows.swap(row, row + 1);
    std::swap(chains.tags[row], chains.tags[row + 1]);
  };
  for (size_t first = 0; first < count; first += rungs) {
    const bool leads = first < chains.n_paired_rows();
    for (size_t row = first + lowest; row + 1 < first + rungs; row += 2) {
      const double log_uniform = std::log(chains.streams[row].uniform());
      propose(row, log_uniform);
      if (leads) propose(row + rungs, log_uniform);
    }
    if (leads) first += rungs;
  }
}

}  // namespace tauboltz
