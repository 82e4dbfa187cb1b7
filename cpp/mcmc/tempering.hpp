// Parallel tempering: ladders, and exchanges between their neighbouring rungs.
#pragma once

#include "mcmc/chains.hpp"

namespace tauboltz {

// Inverse temperatures from 1 down to 0, closer together at the hot end.
std::vector<float> make_ladder(size_t rungs);

class Exchanger {
 public:
  explicit Exchanger(const Model& model) : model_(model), scratch_(model.make_rows().fields) {}

  // Proposes exchanges between even neighbours if `round` is even, and else between odd ones
  // (Syed, Bouchard-Cote, Deligiannidis and Doucet 2022). The chains of a pair share the uniforms.
  void exchange(Chains& chains, size_t round);

 private:
  const Model& model_;
  Matrix scratch_;
  std::vector<float> proposed_betas_;
  std::vector<double> gains_;
};

}  // namespace tauboltz
