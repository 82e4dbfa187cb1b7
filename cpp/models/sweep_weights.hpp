// An RBM's parameters, laid out for long runs of sweeps.
#pragma once

#include "base/matrix.hpp"
#include "base/team.hpp"

namespace tauboltz {

struct SweepWeights {
  // The fields of one layer are bias + (the other's state) x weights.
  struct Direction {
    Matrix weights;
    size_t depth = 0;
    Buffer bias;
    // If so, the field of any state of bits is exact in single precision, in whatever order it is
    // summed. Fields can then follow flips for ever without drift, and equal states have equal
    // ones.
    bool is_on_grid = false;
  };

  Direction to_hidden, to_visible;

  // On the grid, a parameter moves by at most 2^-24 of the largest sum of a unit's absolute weights
  // and bias: the rounding that such a sum has anyway. Where that could pass 2^-15, there is no
  // grid.
  void build(ConstReals weights, const float* visible_bias, const float* hidden_bias,
             bool wants_grid, Team& team);
};

}  // namespace tauboltz
