// Tallies fix the order of sums, so their number depends on the job alone. Threads then move as
// many tallies together as suits them, and take tallies from each other as they fall idle.
#include "mcmc/driver.hpp"

#include <bit>

#include "base/handover.hpp"

namespace tauboltz {

constexpr size_t fewest_screened_chains = 32;  // That pay for rounding the weights.

// A tally that emits many states sums its own gradient, so it must have the work to pay for one.
size_t Driver::count_tallies(const Job& job, double work) const {
  constexpr size_t few_steps = 16;
  if (!model_.traits().is_native) return 1;
  const Plan& plan = job.plan;
  const size_t count = job.ids.size(), rows = count * plan.ladder.size();
  // Products want many rows at once, but uneven meeting times want many tallies to balance.
  size_t by_rows = rows / 128;
  if (plan.scans || plan.length > few_steps) by_rows = std::max<size_t>(rows / 48, 2);
  if (plan.is_coupled()) by_rows = std::max<size_t>(count / 3, 2);
  const auto size = static_cast<double>(model_.parameters.size());
  const bool emits_many = plan.length - plan.burn_in > few_steps || !plan.is_coupled();
  const double by_cost = std::min(work / (5e4 + (emits_many ? 6 * size : 0)), 0x1p26 / size);
  const size_t tallies = std::min({count, by_rows, static_cast<size_t>(by_cost), most_tallies});
  return std::bit_floor(std::max<size_t>(tallies, 1));
}

// Enough for fast products, and within cache. The last few pairs of a crew cost as much as many,
// so small models have large crews of pairs.
size_t Driver::most_crew_chains(const Plan& plan) const {
  const size_t rows = !model_.traits().is_native ? 8192
                      : plan.is_coupled()
                          ? std::clamp<size_t>(65536 / model_.traits().n_sites, 256, 1024)
                          : 256;
  return std::max<size_t>(rows / plan.ladder.size(), 1);
}

double Driver::run(const Job& job, Team& team) {
  const Plan& plan = job.plan;
  plan.check();
  const size_t count = job.ids.size();
  if (count == 0) return 0;
  const double steps =
      static_cast<double>(plan.length) + (plan.is_coupled() ? job.expected_steps : 0);
  const double sweeps_planned = static_cast<double>(count * plan.sweeps_per_step(model_)) * steps;
  const double nanoseconds = sweeps_planned * model_.traits().sweep_nanoseconds;
  const size_t n_tallies = count_tallies(job, sweeps_planned * model_.traits().sweep_work),
               most = most_crew_chains(plan);
  const auto tally_start = [&](size_t tally) { return count * tally / n_tallies; };
  tally_starts_.assign(n_tallies + 1, never);
  for (size_t tally = 0; tally < n_tallies; ++tally)
    tally_starts_[tally] = job.ids[tally_start(tally)];

  // A task is one tally, moved in parts if it is large, or else several tallies that fit in one
  // crew.
  const size_t n_crews = std::min(team.useful_threads(nanoseconds), n_tallies);
  const size_t tallies_that_fit = std::max<size_t>(most / divide_up(count, n_tallies), 1);
  const size_t n_tasks =
      std::min(divide_up(divide_up(n_tallies, tallies_that_fit), n_crews) * n_crews, n_tallies);
  model_.expect({plan.is_long(), job.is_plain() && count >= fewest_screened_chains}, team);
  while (crews_.size() < n_crews) crews_.push_back(std::make_unique<Crew>(model_));
  for (size_t i = 0; i < n_crews; ++i) crews_[i]->assign(job, tally_starts_);

  Handover handover(n_crews);
  std::atomic<size_t> next_task{0};
  team.each(n_crews, nanoseconds, [&](size_t index) {
    Crew& crew = *crews_[index];
    const auto finish = [&] {
      while (crew.settle()) {
        if (handover.is_wanted() && crew.can_share()) {
          handover.give([&](size_t other) { crew.share_with(*crews_[other]); });
        }
        crew.step(team);
      }
    };
    handover.begin();
    for (size_t task = next_task++; task < n_tasks; task = next_task++) {
      const size_t first = tally_start(n_tallies * task / n_tasks);
      const size_t size = tally_start(n_tallies * (task + 1) / n_tasks) - first;
      for (size_t i = 0, n_parts = divide_up(size, most); i < n_parts; ++i) {
        const size_t from = size * i / n_parts, to = size * (i + 1) / n_parts;
        crew.begin(std::span(job.ids).subspan(first + from, to - from), team);
        finish();
      }
    }
    while (handover.wait_for_work(index, team)) {
      crew.step(team);
      finish();
    }
  });
  double sweeps = 0;
  for (size_t i = 0; i < n_crews; ++i) sweeps += crews_[i]->sweeps();
  return sweeps;
}

}  // namespace tauboltz
