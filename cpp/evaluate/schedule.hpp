// The inverse temperatures of an annealing, spaced so that each step adds the same variance.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "base/archive.hpp"
#include "base/view.hpp"

namespace tauboltz {

// The path is cut into stages that get equal numbers of steps.
class Schedule {
 public:
  static constexpr size_t n_stages = 16;
  using ByStage = std::array<double, n_stages>;

  Schedule();

  // From 0 to 1, both included.
  std::vector<float> betas(size_t n_steps) const;
  // Those of one stage, with the beta at which it is entered.
  static std::span<const float> stage(std::span<const float> betas, size_t index);
  // Moves the borders, given the variance that each stage added to the log weights.
  void respace(const ByStage& variances);

  void save(Archive& archive) const {
    archive.numbers["schedule"] = {borders_.begin(), borders_.end()};
  }
  void load(const Archive& archive) { archive.read("schedule", borders_); }

 private:
  std::array<double, n_stages + 1> borders_{};
};

}  // namespace tauboltz
