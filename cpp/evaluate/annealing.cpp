// Turns a schedule of inverse temperatures into a job for a population.
#include "evaluate/annealing.hpp"

namespace tauboltz {

Population Annealer::begin(const Matrix& bases, std::vector<size_t> strata, Stream stream) const {
  Population chains{.rows = model.make_rows(),
                    .log_weights = std::vector<double>(strata.size()),
                    .strata = std::move(strata)};
  chains.rows.resize(chains.strata.size());
  for (size_t id = 0; id < chains.size(); ++id) {
    Stream numbers = stream.child(Purpose::start).child(id);
    model.path().draw(bases[chains.strata[id]], chains.rows.visible, id, numbers);
  }
  return chains;
}

void Annealer::anneal(Population& chains, const Matrix& bases, std::span<const float> betas,
                      Stream stream, ConstReals clamps) const {
  Job job{.plan = {.length = betas.size() - 1, .schedule = betas}, .stream = stream};
  job.base = [&](size_t id) { return bases[chains.strata[id]]; };
  if (clamps.rows != 0) job.clamp = [&](size_t id) { return clamps[id]; };
  run(job, chains);
}

void Annealer::advance(Population& chains, size_t n_steps, Stream stream) const {
  Job job{.plan = {.length = n_steps}, .stream = stream};
  run(job, chains);
}

void Annealer::run(Job& job, Population& chains) const {
  job.plan.scans = model.traits().has_cheap_scan() && !job.clamp;
  job.ids = owned_ids(chains.size(), cluster);
  chains.start(job);
  chains.receive(job);
  driver.run(job, team);
  steps += chains.size() * job.plan.length;
}

size_t step_sweeps(const Model& model) {
  return Plan{.scans = model.traits().has_cheap_scan()}.sweeps_per_step(model);
}

Matrix own_base(const Model& model) {
  Matrix bases(1, model.base.size());
  std::ranges::copy(model.base, bases[0]);
  return bases;
}

}  // namespace tauboltz
