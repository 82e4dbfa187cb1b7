// Turns a schedule of inverse temperatures into a job for a population.
#include "evaluate/annealing.hpp"

namespace tauboltz {

Population Annealer::begin(std::vector<size_t> strata, Stream stream) const {
  Population chains{.rows = model.make_rows(),
                    .log_weights = std::vector<double>(strata.size()),
                    .strata = std::move(strata)};
  chains.rows.resize(chains.strata.size());
  for (size_t id = 0; id < chains.size(); ++id) {
    Stream numbers = stream.child(Purpose::start).child(id);
    model.path().draw(base(chains.strata[id]), chains.rows.visible, id, numbers);
  }
  return chains;
}

void Annealer::run(Population& chains, std::span<const float> betas, Stream stream) const {
  const Plan plan{.length = betas.size(),
                  .scans = model.traits().has_cheap_scan() && clamps.rows == 0,
                  .schedule = betas};
  Job job{.plan = plan, .stream = stream, .ids = owned_ids(chains.size(), cluster)};
  chains.start(job);
  chains.receive(job);
  if (bases != nullptr) job.base = [&](size_t id) { return base(chains.strata[id]); };
  if (clamps.rows != 0) job.clamp = [&](size_t id) { return clamps[id]; };
  driver.run(job, team);
}

}  // namespace tauboltz
