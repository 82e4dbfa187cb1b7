// Decodes the states that a job emits, in batches of bounded size.
#include "evaluate/sampling.hpp"

#include "mcmc/driver.hpp"

namespace tauboltz {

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

  const size_t sites = model.visible().sites;
  std::vector<WeightedStates> tallies(most_tallies);
  std::vector<size_t> seen(starts.size());
  const auto hand_over = [&](WeightedStates& states) {
    if (!states.chains.empty()) collect(states);
    states = {};
  };
  if (collect) {
    job.emit = [&](size_t tally, const Rows& rows, std::span<Emitted> emitted) {
      WeightedStates& states = tallies[tally];
      for (const auto& [id, row, weight] : emitted) {
        if (seen[id]++ % thinning != 0) continue;
        states.chains.push_back(static_cast<std::int64_t>(id));
        states.weights.push_back(weight);
        states.values.resize(states.values.size() + sites);
        decode(model.visible(), rows.visible, row, &states.values[states.values.size() - sites]);
      }
      if (states.values.size() >= size_t{1} << 17U) hand_over(states);
    };
  }
  const double sweeps = Driver(model).run(job, team);
  std::ranges::for_each(tallies, hand_over);
  return sweeps;
}

}  // namespace tauboltz
