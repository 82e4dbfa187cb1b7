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
  gains_.resize(count);
  proposed_betas_ = chains.betas;
  for (size_t first = 0; first < count; first += rungs) {
    for (size_t row = first + lowest; row + 1 < first + rungs; row += 2) {
      std::swap(proposed_betas_[row], proposed_betas_[row + 1]);
    }
  }
  model_.path().log_weight_changes(chains.rows, count, chains.bases(), chains.betas.data(),
                                   proposed_betas_.data(), scratch_, gains_.data());

  const auto propose = [&](size_t row, double uniform) {
    const double gain = gains_[row] + gains_[row + 1];
    if (!(uniform < 1 + gain || uniform < std::exp(gain))) return;  // The first saves the exp.
    chains.rows.swap(row, row + 1);
    std::swap(chains.tags[row], chains.tags[row + 1]);
  };
  for (size_t first = 0; first < count; first += rungs) {
    const bool leads = first < chains.n_paired_rows();
    for (size_t row = first + lowest; row + 1 < first + rungs; row += 2) {
      const double uniform = chains.streams[row].uniform();
      propose(row, uniform);
      if (leads) propose(row + rungs, uniform);
    }
    if (leads) first += rungs;
  }
}

}  // namespace tauboltz
