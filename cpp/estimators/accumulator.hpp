// The one place where weighted states become a gradient.
#pragma once

#include <array>

#include "mcmc/job.hpp"

namespace tauboltz {

// Each tally gathers rows until there are enough for a fast product. Tallies may be filled at the
// same time, and are summed in their order, so the result does not depend on the threads.
class Accumulator {
 public:
  explicit Accumulator(const Model& model);

  void reset();
  // The states are in the order of their rows.
  void add(size_t tally, const Rows& rows, std::span<const Emitted> states, Team& team);
  // The same for tally 0, where the caller has no more use for the rows' contents.
  void take(Rows& rows, std::span<const Emitted> states, Team& team);
  // The tally's sum so far, to add to.
  float* sum(size_t tally);
  Buffer& total(Team& team);

  // The sum of the absolute weights if every row is still waiting, and else infinity.
  double waiting_mass() const;
  // In that case, target += scale x the gradient, without forming the gradient.
  void add_waiting_to(float* target, float scale, Team& team);

 private:
  struct Waiting {
    Rows rows;
    std::vector<float> weights;
  };
  struct alignas(64) Tally {
    std::array<Waiting, 2> waiting;  // By coding: grey data cannot be held as bits.
    Buffer sum;
    bool has_sum = false;
    std::vector<size_t> order;  // Scratch space.

    size_t n_waiting() const { return waiting[0].weights.size() + waiting[1].weights.size(); }
  };

  size_t make_room(Waiting& waiting, Coding coding, size_t count) const;
  void flush(Waiting& waiting, float* target, Team& team) const;
  void flush_tallies(std::span<Tally> tallies, float* target, Team& team);
  void flush_all(float* target, Team& team);

  const Model& model_;
  size_t capacity_;
  std::vector<Tally> tallies_;
};

}  // namespace tauboltz
