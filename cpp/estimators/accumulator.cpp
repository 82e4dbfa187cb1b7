// Gathers weighted states and sums their statistics in a fixed order.
#include "estimators/accumulator.hpp"

#include <bit>
#include <cmath>

namespace tauboltz {

Accumulator::Accumulator(const Model& model)
    : model_(model), capacity_(model.is_native() ? 512 : 8192), lanes_(most_lanes) {}

void Accumulator::reset() {
  for (Lane& lane : lanes_) {
    lane.has_sum = false;
    for (Waiting& waiting : lane.waiting) waiting.weights.clear();
  }
}

// Returns the first of the new rows.
size_t Accumulator::make_room(Waiting& waiting, Coding coding, size_t count) const {
  if (waiting.rows.size() == 0) {
    waiting.rows = model_.make_rows(coding);
    waiting.rows.fields.reserve(capacity_);
  }
  const size_t first = waiting.weights.size();
  waiting.rows.resize(std::max(waiting.rows.size(), first + count));
  waiting.weights.resize(first + count);
  return first;
}

void Accumulator::add(size_t lane, const Rows& rows, std::span<const Emitted> states, Team& team) {
  const Coding coding = rows.visible.coding();
  Waiting& waiting = lanes_[lane].waiting[static_cast<size_t>(coding)];
  while (!states.empty()) {
    if (waiting.weights.size() == capacity_) flush(waiting, sum(lane), team);
    const size_t count = std::min(states.size(), capacity_ - waiting.weights.size());
    const size_t first = make_room(waiting, coding, count);
    for (size_t i = 0; i < count; ++i) waiting.weights[first + i] = states[i].weight;
    if (states[count - 1].row - states[0].row == count - 1) {
      waiting.rows.copy(first, rows, states[0].row, count);
    } else {
      std::vector<size_t>& order = lanes_[lane].order;
      order.resize(count);
      for (size_t i = 0; i < count; ++i) order[i] = states[i].row;
      waiting.rows.gather(first, rows, order);
    }
    states = states.subspan(count);
  }
}

void Accumulator::take(Rows& rows, std::span<const Emitted> states, Team& team) {
  Waiting& waiting = lanes_[0].waiting[static_cast<size_t>(rows.visible.coding())];
  if (!waiting.weights.empty() || states.size() != rows.size() || states.size() > capacity_ ||
      states.empty()) {
    return add(0, rows, states, team);
  }
  std::swap(waiting.rows, rows);
  for (const Emitted& state : states) waiting.weights.push_back(state.weight);
}

float* Accumulator::sum(size_t lane) {
  if (!lanes_[lane].has_sum) lanes_[lane].sum.assign(model_.parameters.size(), 0);
  lanes_[lane].has_sum = true;
  return lanes_[lane].sum.data();
}

void Accumulator::flush(Waiting& waiting, float* target, Team& team) const {
  if (waiting.weights.empty()) return;
  model_.add_statistics(waiting.rows, waiting.weights.size(), waiting.weights.data(), target, team);
  waiting.weights.clear();
}

// The few rows of many lanes are joined, so that they share a product.
void Accumulator::flush_lanes(std::span<Lane> lanes, float* target, Team& team) {
  for (const Coding coding : {Coding::bits, Coding::reals}) {
    Waiting& joined = lanes[0].waiting[static_cast<size_t>(coding)];
    for (Lane& lane : lanes.subspan(1)) {
      Waiting& waiting = lane.waiting[static_cast<size_t>(coding)];
      const size_t count = waiting.weights.size();
      if (count == 0 || count >= capacity_ / 3) {
        flush(waiting, target, team);
        continue;
      }
      if (joined.weights.size() + count > capacity_) flush(joined, target, team);
      const size_t first = make_room(joined, coding, count);
      joined.rows.copy(first, waiting.rows, 0, count);
      std::ranges::copy(waiting.weights, &joined.weights[first]);
      waiting.weights.clear();
    }
    flush(joined, target, team);
  }
}

// Many rows are cut into even runs of lanes, each with a sum of its own, so that a thread can work
// on the rows that it has made.
void Accumulator::flush_all(float* target, Team& team) {
  size_t rows = 0;
  for (const Lane& lane : lanes_) rows += lane.n_waiting();
  const size_t n_runs = std::bit_floor(std::max<size_t>(2 * rows / (3 * capacity_), 1));
  std::vector<size_t> starts{0};
  for (size_t lane = 0, passed = 0; lane < lanes_.size(); passed += lanes_[lane++].n_waiting()) {
    const size_t count = lanes_[lane].n_waiting();
    if (passed > 0 && count > 0 && (passed + count / 2) * n_runs >= starts.size() * rows) {
      starts.push_back(lane);
    }
  }
  starts.push_back(lanes_.size());
  const bool is_shared = starts.size() > team.size() && model_.is_native();
  const double nanoseconds = static_cast<double>(rows) * model_.sweep_nanoseconds() / 3;
  // Not `each`, which could be interrupted while the target is half written.
  team.split(starts.size() - 1, is_shared ? nanoseconds : 0, [&](size_t first, size_t last) {
    for (size_t run = first; run < last; ++run) {
      flush_lanes(std::span(lanes_).subspan(starts[run], starts[run + 1] - starts[run]),
                  run == 0 ? target : sum(starts[run]), team);
    }
  });

  std::vector<const float*> parts;
  for (const Lane& lane : lanes_) {
    if (lane.has_sum && lane.sum.data() != target) parts.push_back(lane.sum.data());
  }
  const size_t size = model_.parameters.size();
  team.split(size, 0.2 * static_cast<double>(size * parts.size()), [&](size_t first, size_t last) {
    for (const float* part : parts) {
      for (size_t i = first; i < last; ++i) target[i] += part[i];
    }
  });
}

Buffer& Accumulator::total(Team& team) {
  flush_all(sum(0), team);
  return lanes_[0].sum;
}

double Accumulator::waiting_mass() const {
  double mass = 0;
  for (const Lane& lane : lanes_) {
    if (lane.has_sum) return INFINITY;
    for (const Waiting& waiting : lane.waiting) {
      for (const float weight : waiting.weights) mass += std::abs(weight);
    }
  }
  return mass;
}

void Accumulator::add_waiting_to(float* target, float scale, Team& team) {
  for (Lane& lane : lanes_) {
    for (Waiting& waiting : lane.waiting) {
      for (float& weight : waiting.weights) weight *= scale;
    }
  }
  flush_all(target, team);
}

}  // namespace tauboltz
