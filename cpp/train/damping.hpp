// Shortens steps along the directions in which the data varies most.
#pragma once

#include "models/model.hpp"

namespace tauboltz {

// Those directions part the modes. A step along one moves their free energies by many nats, and
// chains that cannot cross between modes ask for the same step again and again.
class Damping {
 public:
  Damping() = default;
  // The axes are orthonormal rows, over the visible units. Each keeps its factor of a step.
  Damping(const Model& model, ConstReals axes, std::span<const float> factors);

  // To an RBM's weights and visible biases.
  void apply(const Model& model, float* step, Team& team);

 private:
  States axes_;
  States cuts_;  // The axes as columns, each times its factor less one.
  Matrix along_;
  Buffer zeros_;
};

}  // namespace tauboltz
