// Starts chains from a table, and decodes what they emit.
#include "evaluate/sampling.hpp"

#include "mcmc/driver.hpp"

namespace tauboltz {

void Collector::add(size_t tally, const Rows& rows, std::span<const Emitted> emitted) {
  constexpr size_t most_values = size_t{1} << 17U;
  WeightedStates& states = tallies_[tally];
  for (const auto& [id, row, weight] : emitted) {
    states.chains.push_back(static_cast<std::int64_t>(id));
    states.weights.push_back(weight);
    states.values.resize(states.values.size() + units_.sites);
    decode(units_, rows.visible, row, &states.values[states.values.size() - units_.sites]);
  }
  if (states.values.size() >= most_values) hand_over(states);
}

void Collector::finish() {
  for (WeightedStates& states : tallies_) hand_over(states);
}

void Collector::hand_over(WeightedStates& states) const {
  if (!states.chains.empty()) collect_(states);
  states = {};
}

double Sampling::run(Model& model, Stream stream, const Cluster& cluster, Team& team) const {
  Job job{.plan = plan, .stream = stream, .ids = owned_ids(starts.size(), cluster)};
  job.start = job.one_by_one([&](size_t id, Rows& rows, size_t row) {
    starts.read(model, id, rows.visible, row, stream.child(Purpose::start).child(id));
    for (size_t rung = 1; rung < plan.ladder.size(); ++rung) {
      rows.visible.copy(row + rung, rows.visible, row);
    }
  });
  if (clamps.rows != 0) job.clamp = [&](size_t id) { return clamps[id]; };
  job.meeting_times = meeting_times;
  job.expected_steps += static_cast<double>(plan.lag);
  job.emit = emit;
  return Driver(model).run(job, team);
}

}  // namespace tauboltz
