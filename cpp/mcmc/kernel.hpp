// Markov kernels: how the chains of each kind of model move.
#pragma once

#include <memory>

#include "mcmc/chains.hpp"

namespace tauboltz {

// A kernel holds scratch space, so each thread needs its own.
class Kernel {
 public:
  virtual ~Kernel() = default;

  // Comes before the first sweep of new chains. Model::expect must have come before it.
  virtual void restart(bool /*is_long_run*/) {}
  // Moves every row once under its beta and clamp, and leaves its fields up to date if they are
  // wanted. Each chain of a pair has the law that it would have alone, and rows that are equal stay
  // equal.
  virtual void sweep(Chains& chains, Team& team) = 0;
};

std::unique_ptr<Kernel> make_kernel(const Model& model);

// Fits whatever kernels and tempering take from data to the model's present parameters.
void calibrate(Model& model, Rows& anchors, Stream stream, Team& team);
// The same, from draws of independent sites under these visible fields.
void calibrate(Model& model, std::span<const float> fields, Stream stream, Team& team);

}  // namespace tauboltz
