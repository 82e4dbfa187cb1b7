// This process's place among the ranks of a job. The engine itself never links MPI.
#pragma once

#include <cmath>
#include <functional>
#include <span>

#include "base/view.hpp"

namespace tauboltz {

struct Cluster {
  size_t rank = 0;
  size_t size = 1;
  std::function<void(std::span<float>)> allreduce;

  bool owns(size_t index) const { return index % size == rank; }

  // Replaces the values by their sum over the ranks. Every rank must call it.
  void sum(std::span<float> values) const {
    if (size > 1) allreduce(values);
  }
  // Gives every rank each value as its owner has it, to the last bit.
  void share(std::span<double> values) const;
};

// A count as two floats, whose sums over the ranks are exact.
inline void split_count(double count, float* parts) {
  parts[0] = static_cast<float>(std::floor(count / 1024));
  parts[1] = static_cast<float>(std::fmod(count, 1024));
}
inline double join_count(const float* parts) { return 1024.0 * parts[0] + parts[1]; }

}  // namespace tauboltz
