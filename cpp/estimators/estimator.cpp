// The two terms of the gradient, as chains estimate them.
#include "estimators/estimator.hpp"

#include <cmath>

namespace tauboltz {

Job::Emit Update::model_term(size_t n_chains) const {
  const auto scale = static_cast<float>(-batch.mass / static_cast<double>(n_chains));
  return [this, scale](size_t tally, const Rows& rows, std::span<Emitted> states) {
    for (Emitted& state : states) state.weight *= scale;
    accumulator.add(tally, rows, states, team);
  };
}

void Update::add_model_term(Job& job, size_t n_chains) const {
  job.emit = model_term(n_chains);
  if (job.plan.is_coupled()) stats.meeting_times.assign(n_chains, 0);
  job.meeting_times = stats.meeting_times;
  stats.sweeps += driver.run(job, team);
  for (const float time : stats.meeting_times) stats.n_truncated += std::isinf(time) ? 1 : 0;
}

void Update::add_incomplete_rows(const Plan& plan) const {
  batch.need_fields(model, team);
  std::vector<float> meeting_times(batch.weights.size());
  Job job{.plan = plan, .stream = stream.child(Purpose::missing), .ids = batch.incomplete};
  job.start_sets_fields = true;
  batch.start(job);
  batch.receive(job);
  job.clamp = [&](size_t position) { return batch.observed(position); };
  job.emit = [&](size_t tally, const Rows& rows, std::span<Emitted> states) {
    for (Emitted& state : states) state.weight *= batch.weights[state.id];
    accumulator.add(tally, rows, states, team);
  };
  job.meeting_times = meeting_times;
  stats.sweeps += driver.run(job, team);
  if (!plan.is_coupled()) return;
  for (const size_t position : batch.incomplete) {
    const double time = meeting_times[position];
    stats.n_truncated += std::isinf(time) ? 1 : 0;
    stats.gap_pairs += 1;
    stats.gap_steps +=
        std::min(time, static_cast<double>(plan.max_steps)) - static_cast<double>(plan.lag);
  }
}

void Estimator::sum_out_gaps(const Update& update) {
  update.add_incomplete_rows({.burn_in = 8, .length = 12});
}

}  // namespace tauboltz
