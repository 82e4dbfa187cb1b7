// The heaviest hidden states that a search finds, whose share of the partition function is exact.
#pragma once

#include <set>
#include <unordered_map>

#include "evaluate/enumeration.hpp"
#include "models/rbm.hpp"
#include "models/table.hpp"

namespace tauboltz {

// For up to 64 hidden units of two states. With any other layer, the set is empty.
class HeavyStates {
 public:
  // Climbs from a hidden draw for each seed row, then spreads out from the heaviest states. That
  // weighs about `most` states, and the climbs up to three times as many.
  HeavyStates(const Rbm& model, std::span<const Table* const> seeds, size_t most, Stream stream,
              Team& team);

  double log_mass() const;
  // A rough measure of what the set leaves out of the modes that it entered.
  double log_unsettled_mass() const { return log_sum_exp(unsettled_); }
  // Whether a hidden draw for each row falls in the set.
  std::vector<std::uint8_t> holds(const Table& rows, Stream stream, Team& team) const;

 private:
  using Code = std::uint64_t;  // A bit for each unit.
  using Weighed = std::pair<double, Code>;

  std::vector<Code> draw(const Table& table, Stream stream, Team& team) const;
  void weigh(std::span<const Code> codes, Team& team);
  // Weighs the states one flip away, and returns the heaviest.
  Weighed explore(Code code, Team& team);
  // Returns the summits that the climbs from the frontier reach.
  std::set<Code> climb(size_t most, Team& team);
  // Explores the heaviest state of the frontier, until the set has `most`.
  void spread(size_t most, Team& team);
  // Estimates the mass around a summit that is not in the set.
  void probe(Code summit, Stream stream, Team& team);

  const Rbm& model_;
  std::unique_ptr<Rbm> exchanged_;
  Rows rows_;
  std::unordered_map<Code, double> log_weights_;
  std::vector<Weighed> frontier_;  // A heap.
  std::vector<double> unsettled_{-INFINITY};
};

}  // namespace tauboltz
