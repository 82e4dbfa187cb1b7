// Moves blocks of chains along a path of inverse temperatures, and keeps their log weights.
#include "evaluate/annealing.hpp"

#include "mcmc/job.hpp"
#include "mcmc/kernel.hpp"

namespace tauboltz {
namespace {

void start(const Annealing& task, const Model& model, Chains& chains, Stream stream, Team& team) {
  for (size_t row = 0; row < chains.size; ++row) {
    const size_t id = chains.ids[row];
    Stream numbers = stream.child(id);
    if (task.starts != nullptr) {
      task.starts->read(model, id, chains.rows.visible, row, numbers);
    } else {
      model.draw_base(chains.rows.visible, row, numbers);
    }
    if (task.clamps.rows == 0) continue;
    chains.clamps.push_back(task.clamps[id]);
    model.visible().overwrite(chains.rows.visible, row, task.clamps[id]);
  }
  model.compute_fields(chains.rows, 0, chains.size, team);
}

void anneal(const Annealing& task, const Model& model, Chains& chains, Team& team) {
  const std::unique_ptr<Kernel> kernel = make_kernel(model);
  kernel->restart(true);
  Matrix scratch(0, chains.rows.fields.width());
  std::vector<float> next(chains.size);
  std::vector<double> gains(chains.size), totals(chains.size);
  for (size_t step = 0; step < task.betas.size(); ++step) {
    team.poll();
    std::ranges::fill(next, task.betas[step]);
    model.path().log_weight_changes(chains.rows, chains.size, chains.bases(), chains.betas.data(),
                                    next.data(), scratch, gains.data());
    std::swap(chains.betas, next);
    for (size_t row = 0; row < chains.size; ++row) totals[row] += gains[row];
    kernel->sweep(chains, team);
  }
  for (size_t row = 0; row < chains.size; ++row) {
    const size_t id = chains.ids[row];
    task.log_weights[id] = totals[row];
    if (task.states.rows != 0) decode(model.visible(), chains.rows.visible, row, task.states[id]);
  }
}

}  // namespace

void Annealing::run(Model& model, Stream stream, const Cluster& cluster, Team& team) const {
  model.expect({.are_many = true}, team);
  const std::vector<size_t> ids = owned_ids(log_weights.size(), cluster);
  const size_t block = model.traits().is_native ? 256 : 8192;
  const double nanoseconds = model.traits().is_native ? 1e9 : 0;
  team.split(ids.size(), nanoseconds, [&](size_t first, size_t last) {
    Chains chains(model);
    for (; first < last; first += block) {
      chains.reset(std::span(ids).subspan(first, std::min(block, last - first)), betas.first(1),
                   stream, false);
      chains.is_tempered = true;
      chains.scans = model.traits().has_cheap_scan() && clamps.rows == 0;
      start(*this, model, chains, stream.child(Purpose::start), team);
      anneal(*this, model, chains, team);
    }
  });
}

}  // namespace tauboltz
