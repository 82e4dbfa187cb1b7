// Optimizers. They see flat arrays only.
#pragma once

#include <memory>

#include "base/archive.hpp"
#include "base/team.hpp"

namespace tauboltz {

class Optimizer {
 public:
  virtual ~Optimizer() = default;

  // Replaces an ascent direction by the step to take.
  virtual void make_step(std::span<float> gradient, float rate, Team& team) = 0;
  // Whether a gradient twice as large gives a step twice as long.
  virtual bool is_linear() const { return false; }
  // Whether the step is just the rate times the gradient.
  virtual bool is_plain() const { return false; }

  virtual void save(Archive& archive) const = 0;
  virtual void load(const Archive& archive) = 0;
};

std::unique_ptr<Optimizer> make_sgd(size_t size, float momentum);
std::unique_ptr<Optimizer> make_adam(size_t size);

}  // namespace tauboltz
