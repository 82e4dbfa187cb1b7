// Gathers weighted states and sums their statistics in a fixed order.
#include "estimators/accumulator.hpp"

#include <bit>
#include <cmath>

namespace tauboltz {

Accumulator::Accumulator(const Model& model)
    : model_(model), capacity_(model.traits().is_native ? 512 : 8192), tallies_(most_tallies) {}

void Accumulator::reset() {
  for (Tally& tally : tallies_) {
    tally.has_sum = false;
    for (Waiting& waiting : tally.waiting) waiting.weights.clear();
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

void Accumulator::add(size_t tally, const Rows& rows, std::span<const Emitted> states, Team& team) {
  const Coding coding = rows.visible.coding();
  Waiting& waiting = tallies_[tally].waiting[static_cast<size_t>(coding)];
  while (!states.empty()) {
    if (waiting.weights.size() == capacity_) flush(waiting, sum(tally), team);
    const size_t count = std::min(states.size(), capacity_ - waiting.weights.size());
    const size_t first = make_room(waiting, coding, count);
    for (size_t i = 0; i < count; ++i) waiting.weights[first + i] = states[i].weight;
    if (states[count - 1].row - states[0].row == count - 1) {
      waiting.rows.copy(first, rows, states[0].row, count);
    } else {
      std::vector<size_t>& order = tallies_[tally].order;
      order.resize(count);
      for (size_t i = 0; i < count; ++i) order[i] = states[i].row;
      waiting.rows.gather(first, rows, order);
    }
    states = states.subspan(count);
  }
}

void Accumulator::take(Rows& rows, std::span<const Emitted> states, Team& team) {
  Waiting& waiting = tallies_[0].waiting[static_cast<size_t>(rows.visible.coding())];
  if (!waiting.weights.empty() || states.size() != rows.size() || states.size() > capacity_ ||
      states.empty()) {
    return add(0, rows, states, team);
  }
  std::swap(waiting.rows, rows);
  for (const Emitted& state : states) waiting.weights.push_back(state.weight);
}

float* Accumulator::sum(size_t tally) {
  if (!tallies_[tally].has_sum) tallies_[tally].sum.assign(model_.parameters.size(), 0);
  tallies_[tally].has_sum = true;
  return tallies_[tally].sum.data();
}

void Accumulator::flush(Waiting& waiting, float* target, Team& team) const {
  if (waiting.weights.empty()) return;
  model_.add_statistics(waiting.rows, waiting.weights.size(), waiting.weights.data(), target, team);
  waiting.weights.clear();
}

// The few rows of many tallies are joined, so that they share a product.
void Accumulator::flush_tallies(std::span<Tally> tallies, float* target, Team& team) {
  for (const Coding coding : {Coding::bits, Coding::reals}) {
    Waiting& joined = tallies[0].waiting[static_cast<size_t>(coding)];
    for (Tally& tally : tallies.subspan(1)) {
      Waiting& waiting = tally.waiting[static_cast<size_t>(coding)];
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

// Many rows are cut into even runs of tallies, each with a sum of its own, so that a thread can
// work on the rows that it has made.
void Accumulator::flush_all(float* target, Team& team) {
  size_t rows = 0;
  for (const Tally& tally : tallies_) rows += tally.n_waiting();
  const size_t n_runs = std::bit_floor(std::max<size_t>(2 * rows / (3 * capacity_), 1));
  std::vector<size_t> starts{0};
  for (size_t tally = 0, passed = 0; tally < tallies_.size();
       passed += tallies_[tally++].n_waiting()) {
    const size_t count = tallies_[tally].n_waiting();
    if (passed > 0 && count > 0 && (passed + count / 2) * n_runs >= starts.size() * rows) {
      starts.push_back(tally);
    }
  }
  starts.push_back(tallies_.size());
  const bool is_shared = starts.size() > team.size();
  const double nanoseconds = static_cast<double>(rows) * model_.traits().sweep_nanoseconds / 3;
  // Not `each`, which could be interrupted while the target is half written.
  team.split(starts.size() - 1, is_shared ? nanoseconds : 0, [&](size_t first, size_t last) {
    for (size_t run = first; run < last; ++run) {
      flush_tallies(std::span(tallies_).subspan(starts[run], starts[run + 1] - starts[run]),
                    run == 0 ? target : sum(starts[run]), team);
    }
  });

  std::vector<const float*> parts;
  for (const Tally& tally : tallies_) {
    if (tally.has_sum && tally.sum.data() != target) parts.push_back(tally.sum.data());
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
  return tallies_[0].sum;
}

double Accumulator::waiting_mass() const {
  double mass = 0;
  for (const Tally& tally : tallies_) {
    if (tally.has_sum) return INFINITY;
    for (const Waiting& waiting : tally.waiting) {
      for (const float weight : waiting.weights) mass += std::abs(weight);
    }
  }
  return mass;
}

void Accumulator::add_waiting_to(float* target, float scale, Team& team) {
  for (Tally& tally : tallies_) {
    for (Waiting& waiting : tally.waiting) {
      for (float& weight : waiting.weights) weight *= scale;
    }
  }
  flush_all(target, team);
}

}  // namespace tauboltz
