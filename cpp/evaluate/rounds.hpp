// Unbiased means from coupled rounds of stratified annealing, which meet whatever modes there are.
#pragma once

#include "evaluate/strata.hpp"

namespace tauboltz {

struct RoundPlan {
  size_t n_chains = 1, n_steps = 1;  // Of each round.
  // A pair runs this many of its chains on at the model, and averages them over so many steps.
  size_t n_averaged = 1, averaged_steps = 1;
  size_t max_rounds = never;  // A pair still apart then is cut off, which is a bias.
};

// What the rounds showed. It is the same on every rank.
struct Meetings {
  std::vector<float> times;     // The rounds that each pair took, or infinity if it was cut off.
  double chains_per_draw = 0;   // The chains of a round over their effective number, on average.
  std::vector<double> squares;  // By stratum, the sum of the squares of the chains' shares.
};

// Emits states under the numbers of their pairs, and the weights of a pair add up to 1 over all
// ranks. Every rank makes the call.
Meetings couple_rounds(const Annealer& annealer, const Strata& strata, const RoundPlan& plan,
                       size_t n_pairs, Stream stream, const Job::Emit& emit);

}  // namespace tauboltz
