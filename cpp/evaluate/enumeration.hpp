// Exact sums over the states of a discrete layer.
#pragma once

#include <span>

#include "base/cluster.hpp"
#include "models/rbm.hpp"

namespace tauboltz {

double log_sum_exp(std::span<const double> values);

// The visible states that agree with a clamp, in blocks. An RBM with no clamp is turned round if
// its hidden layer has fewer states.
class Enumeration {
 public:
  // Throws std::invalid_argument if the states are continuous or too many.
  explicit Enumeration(const Model& model, const float* clamp = nullptr);

  // The log of the sum over this rank's blocks.
  double log_partition(const Cluster& cluster, Team& team) const;
  // Adds scale x this rank's share of the mean statistics, to the gradient of each tally in turn.
  void add_statistics(double scale, const Cluster& cluster,
                      const std::function<float*(size_t tally)>& gradient, size_t most_sums,
                      Team& team) const;
  // Fills every row with an independent visible state.
  void sample(Reals out, Stream stream, Team& team) const;

 private:
  struct Block;
  const Model& summed() const { return exchanged_ ? *exchanged_ : model_; }
  void fill(size_t index, Block& block, Team& team) const;
  std::vector<double> log_masses(const Cluster& cluster, Team& team) const;
  double nanoseconds() const;

  const Model& model_;
  const float* clamp_;
  std::unique_ptr<Rbm> exchanged_;
  std::vector<size_t> free_sites_;
  size_t n_states_ = 1, n_blocks_ = 1;
};

}  // namespace tauboltz
