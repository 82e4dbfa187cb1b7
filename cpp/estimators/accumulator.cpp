// Gathers weighted states and sums their statistics in a fixed order.
#include "estimators/accumulator.hpp"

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
  if (waiting.rows.size() == 0) waiting.rows = model_.make_rows(coding);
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
void Accumulator::flush_all(float* target, Team& team) {
  for (const Coding coding : {Coding::bits, Coding::reals}) {
    Waiting& joined = lanes_[0].waiting[static_cast<size_t>(coding)];
    for (Lane& lane : std::span(lanes_).subspan(1)) {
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

Buffer& Accumulator::total(Team& team) {
  float* total = sum(0);
  std::vector<Lane*> summed;
  for (Lane& lane : lanes_) {
    if (lane.has_sum) summed.push_back(&lane);
  }
  const auto n_others = static_cast<double>(summed.size() - 1);
  if (n_others > 0) {
    team.each(summed.size(), n_others * 100 * model_.sweep_nanoseconds(), [&](size_t i) {
      for (Waiting& waiting : summed[i]->waiting) flush(waiting, summed[i]->sum.data(), team);
    });
  }
  flush_all(total, team);
  const size_t size = model_.parameters.size();
  team.split(size, 0.2 * static_cast<double>(size) * n_others, [&](size_t first, size_t last) {
    for (const Lane* lane : std::span(summed).subspan(1)) {
      const float* part = lane->sum.data();
      for (size_t i = first; i < last; ++i) total[i] += part[i];
    }
  });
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
