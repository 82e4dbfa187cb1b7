// A search by single flips, with the visible layer summed out.
#include "evaluate/heavy_states.hpp"

#include <array>
#include <cmath>

namespace tauboltz {

HeavyStates::HeavyStates(const Rbm& model, std::span<const Table* const> seeds, size_t most,
                         Stream stream, Team& team)
    : model_(model) {
  if (model.hidden().n_states != 2 || model.hidden().sites > 64) return;
  exchanged_ = model.exchanged();
  rows_ = exchanged_->make_rows();
  for (size_t i = 0; i < seeds.size(); ++i) weigh(draw(*seeds[i], stream.child(i), team), team);
  weigh(std::array<Code, 2>{0, ~Code{0} >> (64 - model.hidden().sites)}, team);

  const std::set<Code> summits = climb(3 * most, team);
  spread(log_weights_.size() + most, team);
  for (const auto& [log_weight, code] : frontier_) unsettled_.push_back(log_weight);
  for (const Code summit : summits) probe(summit, stream.child(seeds.size()).child(summit), team);
}

std::set<HeavyStates::Code> HeavyStates::climb(size_t most, Team& team) {
  std::vector<Weighed> starts = frontier_;
  std::ranges::sort(starts, std::greater{});
  std::set<Code> summits;
  for (Weighed state : starts) {
    if (log_weights_.size() >= most) break;
    Weighed next = explore(state.second, team);
    while (next.first > state.first) {
      state = next;
      next = explore(state.second, team);
    }
    summits.insert(state.second);
  }
  return summits;
}

void HeavyStates::spread(size_t most, Team& team) {
  while (!frontier_.empty() && log_weights_.size() < most) {
    std::ranges::pop_heap(frontier_);
    const Code heaviest = frontier_.back().second;
    frontier_.pop_back();
    explore(heaviest, team);
  }
}

// A mode can be heavy by its breadth, with every state light. So this is an importance sample, in
// which each unit flips with the odds that it has at the summit.
void HeavyStates::probe(Code summit, Stream stream, Team& team) {
  constexpr int n_draws = 16;
  std::vector<double> chances(model_.hidden().sites);
  for (size_t unit = 0; unit < chances.size(); ++unit) {
    const double loss = log_weights_[summit] - log_weights_[summit ^ Code{1} << unit];
    chances[unit] = 1 / (1 + std::exp(loss));
  }
  for (int i = 0; i < n_draws; ++i) {
    Code code = summit;
    double chance = 1;
    for (size_t unit = 0; unit < chances.size(); ++unit) {
      const bool flips = stream.uniform() < chances[unit];
      code ^= static_cast<Code>(flips) << unit;
      chance *= flips ? chances[unit] : 1 - chances[unit];
    }
    if (log_weights_.contains(code)) continue;
    weigh({&code, 1}, team);
    unsettled_.push_back(log_weights_[code] - std::log(n_draws * chance));
  }
}

double HeavyStates::log_mass() const {
  std::vector<double> values{-INFINITY};
  for (const auto& [code, log_weight] : log_weights_) values.push_back(log_weight);
  return log_sum_exp(values);
}

std::vector<std::uint8_t> HeavyStates::holds(const Table& rows, Stream stream, Team& team) const {
  std::vector<std::uint8_t> found(rows.size());
  if (log_weights_.empty()) return found;
  std::ranges::transform(draw(rows, stream, team), found.begin(),
                         [&](Code code) { return log_weights_.contains(code); });
  return found;
}

std::vector<HeavyStates::Code> HeavyStates::draw(const Table& table, Stream stream,
                                                 Team& team) const {
  const Units& units = model_.hidden();
  Rows rows = model_.make_rows();
  table.load(model_, 0, table.size(), rows, stream.child(Purpose::binarize), team);
  States drawn(units.coding, 1, units.width);
  std::vector<Code> codes(table.size());
  for (size_t row = 0; row < codes.size(); ++row) {
    Stream numbers = stream.child(row);
    units.draw(rows.fields.view(row, 1), &numbers, drawn, 0);
    for (size_t unit = 0; unit < units.sites; ++unit) {
      codes[row] |= static_cast<Code>(drawn.get(0, unit) > 0) << unit;
    }
  }
  return codes;
}

void HeavyStates::weigh(std::span<const Code> codes, Team& team) {
  team.poll();
  const Units& units = model_.hidden();
  std::vector<Code> fresh;
  rows_.resize(codes.size());
  for (const Code code : codes) {
    if (!log_weights_.emplace(code, 0).second) continue;
    for (size_t unit = 0; unit < units.sites; ++unit) {
      units.set(rows_.visible, fresh.size(), unit, units.value_of_state(code >> unit & 1U));
    }
    fresh.push_back(code);
  }
  if (fresh.empty()) return;
  std::vector<double> values(fresh.size());
  exchanged_->compute_fields(rows_, 0, fresh.size(), team);
  exchanged_->log_weights(rows_, fresh.size(), values.data());
  for (size_t i = 0; i < fresh.size(); ++i) {
    log_weights_[fresh[i]] = values[i];
    if (std::isnan(values[i])) continue;  // It has no place in an order.
    frontier_.emplace_back(values[i], fresh[i]);
    std::ranges::push_heap(frontier_);
  }
}

HeavyStates::Weighed HeavyStates::explore(Code code, Team& team) {
  std::vector<Code> neighbours(model_.hidden().sites);
  for (size_t unit = 0; unit < neighbours.size(); ++unit) neighbours[unit] = code ^ Code{1} << unit;
  weigh(neighbours, team);
  Weighed best{-INFINITY, code};
  for (const Code other : neighbours) best = std::max(best, {log_weights_[other], other});
  return best;
}

}  // namespace tauboltz
