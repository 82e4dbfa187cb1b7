// The rules of a plan.
#include "mcmc/job.hpp"

#include <stdexcept>

namespace tauboltz {

void Plan::check() const {
  constexpr size_t most = size_t{1} << 40U;
  if (ladder.empty() || ladder[0] != 1) throw std::invalid_argument("a ladder must start at 1");
  if (burn_in > length || length > most) {
    throw std::invalid_argument("burn_in must not be greater than length");
  }
  if (anneals() && (is_coupled() || ladder.size() > 1 || schedule.size() != length + 1)) {
    throw std::invalid_argument("annealing needs single chains, and a beta for each step");
  }
  if (is_coupled() && (lag > most || (ladder.size() > 1 && lag % 2 != 0))) {
    throw std::invalid_argument("the lag must be even where there are several temperatures");
  }
}

// The often-quoted min(length - burn_in + 1, ceil((step - burn_in) / lag)) is biased for lag > 1.
size_t Plan::correction_weight(size_t step) const {
  if (lag == 0 || step < burn_in + lag) return 0;
  const size_t nearest = std::max(lag, step > length ? step - length : 0);
  return (step - burn_in) / lag + 1 - divide_up(nearest, lag);
}

std::vector<size_t> owned_ids(size_t count, const Cluster& cluster) {
  std::vector<size_t> ids;
  ids.reserve(count / cluster.size + 1);
  for (size_t id = cluster.rank; id < count; id += cluster.size) ids.push_back(id);
  return ids;
}

}  // namespace tauboltz
