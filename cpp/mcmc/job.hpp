// What is asked of chains, alone or in lagged pairs, and how their states are weighted.
#pragma once

#include <functional>
#include <limits>

#include "base/cluster.hpp"
#include "models/model.hpp"

namespace tauboltz {

inline constexpr size_t never = std::numeric_limits<size_t>::max();

// States are averaged over steps burn_in to length. With a lag, a second chain follows that many
// steps behind until the two meet, and their differences cancel the average's bias (Jacob, O'Leary
// and Atchade 2020).
struct Plan {
  std::vector<float> ladder{1};
  size_t lag = never, burn_in = 0, length = 0;
  size_t max_steps = never;  // A pair still apart then is cut off, which is a bias.
  size_t first_round = 0;    // Of exchanges, for chains that go on from an earlier run.
  bool scans = false;        // Adds the model's scan to each step of chains that have no clamp.
  // If not empty, single chains anneal: they come at the first beta, and sweep at each later one.
  std::span<const float> schedule;

  bool anneals() const { return !schedule.empty(); }
  bool is_coupled() const { return lag != never; }
  bool is_long() const { return is_coupled() || length > 3 || scans || anneals(); }
  // What one step of one chain counts as.
  size_t sweeps_per_step(const Model& model) const {
    return ladder.size() * (1 + (scans ? model.traits().scan_sweeps : 0));
  }
  // Throws std::invalid_argument if the plan is not a valid estimator.
  void check() const;
  // How many of the averaged steps' telescoping sums hold the difference at `step`.
  size_t correction_weight(size_t step) const;
};

struct Emitted {
  size_t id, row;
  float weight;
};

struct Job {
  // Sets the visible states of these chains, each with its rungs, from `row` on.
  using Start = std::function<void(std::span<const size_t> ids, Rows& rows, size_t row)>;
  using Emit = std::function<void(size_t tally, const Rows& rows, std::span<Emitted> states)>;

  // A start that is given one chain at a time, as start(id, rows, row).
  template <class One>
  Start one_by_one(One start) const {
    return
        [start, rungs = plan.ladder.size()](std::span<const size_t> ids, Rows& rows, size_t row) {
          for (size_t i = 0; i < ids.size(); ++i) start(ids[i], rows, row + i * rungs);
        };
  }

  Plan plan;
  Stream stream;
  std::vector<size_t> ids;  // Rising. They key the chains' children of `stream`.
  Start start;
  bool start_sets_fields = false;
  Start start_partner;  // If not given, both chains of a pair start from one state.
  std::function<const float*(size_t id)> clamp;
  std::function<const float*(size_t id)> base;  // Of a chain that anneals.
  std::span<double> log_weights;                // Annealing adds each chain's gain at its id.
  // A step's weighted states. A chain's weights add up to 1. Calls for one tally come in a fixed
  // order from one thread at a time.
  Emit emit;
  double expected_steps = 10;  // For a pair to meet. It only sizes the shares of the work.
  // The leading chain's rungs at step `length`.
  std::function<void(size_t id, const Rows& rows, size_t row)> finish;
  // Takes each pair's meeting time at its id, or infinity if it was cut off.
  std::span<float> meeting_times;
  bool finish_needs_fields = true;

  bool is_plain() const {
    return !plan.is_coupled() && plan.ladder.size() == 1 && !plan.scans && !clamp;
  }
};

inline constexpr size_t most_tallies = 64;

// The ids below `count` that this rank runs.
std::vector<size_t> owned_ids(size_t count, const Cluster& cluster);

}  // namespace tauboltz
