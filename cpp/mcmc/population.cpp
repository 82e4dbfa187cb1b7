// The ways between a population and a job, and between the ranks that share it.
#include "mcmc/population.hpp"

#include "models/table.hpp"

namespace tauboltz {

void Population::start(Job& job) const {
  const size_t wanted = job.plan.ladder.size();
  if (wanted == rungs && first == 0) {
    job.start = [this](std::span<const size_t> ids, Rows& chains, size_t row) {
      chains.gather(row, rows, ids, rungs);
    };
    return;
  }
  job.start = job.one_by_one([this, wanted](size_t id, Rows& chains, size_t row) {
    for (size_t rung = 0; rung < wanted; ++rung) {
      chains.copy(row + rung, rows, (id - first) * rungs + (wanted == rungs ? rung : 0));
    }
  });
}

void Population::receive(Job& job) {
  job.finish = [this](size_t id, const Rows& chains, size_t row) { keep(id, chains, row); };
  job.log_weights = log_weights;
}

void Population::share(const Units& units, const Cluster& cluster) {
  if (cluster.size == 1) return;
  std::vector<float> values(rows.size() * units.sites);
  for (size_t row = 0; row < rows.size(); ++row) {
    if (cluster.owns(row / rungs)) decode(units, rows.visible, row, &values[row * units.sites]);
  }
  cluster.sum(values);
  for (size_t row = 0; row < rows.size(); ++row) {
    units.encode(rows.visible, row, &values[row * units.sites]);
  }
  cluster.share(log_weights);
}

}  // namespace tauboltz
