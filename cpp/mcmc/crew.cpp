// Pairs chains up at the lag, emits their weighted states, and merges the pairs that meet.
#include "mcmc/crew.hpp"

namespace tauboltz {

Crew::Crew(const Model& model)
    : model_(model),
      chains_(model),
      spare_(model),
      kernel_(make_kernel(model)),
      exchanger_(model),
      scratch_(model.make_rows().fields) {}

void Crew::assign(const Job& job, std::span<const size_t> tally_starts) {
  job_ = &job;
  tally_starts_ = tally_starts;
  sweeps_ = 0;
}

void Crew::begin(std::span<const size_t> ids, Team& team) {
  const Job& job = *job_;
  step_ = 0;
  chains_.reset(ids, job.plan.ladder, job.stream, job.plan.is_coupled());
  chains_.scans = job.plan.scans && !job.clamp && model_.traits().scan_sweeps != 0;
  kernel_->restart(job.plan.is_long());
  const size_t count = chains_.n_rows();
  if (job.clamp) {
    chains_.clamps.resize(2 * ids.size());
    for (size_t i = 0; i < ids.size(); ++i) {
      chains_.clamps[i] = chains_.clamps[ids.size() + i] = job.clamp(ids[i]);
    }
  }
  if (job.plan.anneals()) {
    for (const size_t id : ids) chains_.own_bases.push_back(job.base(id));
    chains_.is_tempered = true;
    std::ranges::fill(chains_.betas, job.plan.schedule[0]);
  }
  const auto fill = [&](const Job::Start& start, size_t first) {
    start(ids, chains_.rows, first);
    for (size_t row = first; job.clamp && row < first + count; ++row) {
      model_.visible().overwrite(chains_.rows.visible, row, chains_.clamp(row));
    }
    if (!job.start_sets_fields) model_.compute_fields(chains_.rows, first, count, team);
  };
  fill(job.start, 0);
  if (!job.plan.is_coupled()) return;
  if (job.start_partner) {
    fill(job.start_partner, count);
  } else {
    chains_.rows.copy(count, chains_.rows, 0, count);
  }
}

void Crew::move_to(float beta) {
  if (beta == chains_.betas[0]) return;
  next_betas_.assign(chains_.size, beta);
  gains_.resize(chains_.size);
  model_.path().log_weight_changes(chains_.rows, chains_.size, chains_.bases(),
                                   chains_.betas.data(), next_betas_.data(), scratch_,
                                   gains_.data());
  std::swap(chains_.betas, next_betas_);
  for (size_t i = 0; i < chains_.size; ++i) job_->log_weights[chains_.ids[i]] += gains_[i];
}

void Crew::step(Team& team) {
  const Plan& plan = job_->plan;
  team.poll();
  chains_.drops_met_pairs = step_ >= plan.length && chains_.n_pairs != 0;
  chains_.wants_fields = !job_->is_plain() || plan.anneals() ||
                         (job_->emit && step_ + 1 >= plan.burn_in) ||
                         (step_ + 1 == plan.length && job_->finish && job_->finish_needs_fields);
  if (plan.anneals()) move_to(plan.schedule[step_ + 1]);
  kernel_->sweep(chains_, team);
  exchanger_.exchange(chains_, plan.first_round + step_);
  const size_t cost = chains_.scans ? plan.sweeps_per_step(model_) : chains_.rungs;
  sweeps_ += static_cast<double>(chains_.size * cost);
  team.count(chains_.size * cost);
  ++step_;
}

bool Crew::settle() {
  const Plan& plan = job_->plan;
  if (step_ == plan.lag) pair_up();
  if (chains_.n_pairs != 0) merge_met_pairs();
  if (job_->emit && step_ >= plan.burn_in) emit_states();
  if (job_->finish && step_ == plan.length) {
    for (size_t chain = 0; chain < chains_.size; chain += chain < 2 * chains_.n_pairs ? 2 : 1) {
      job_->finish(chains_.ids[chain], chains_.rows, chain * chains_.rungs);
    }
  }
  if (step_ < plan.length || (plan.is_coupled() && step_ < plan.lag)) return true;
  chains_.size = 2 * chains_.n_pairs;
  if (step_ < plan.max_steps) return chains_.size != 0;
  for (size_t pair = 0; pair < chains_.n_pairs; ++pair) {
    job_->meeting_times[chains_.ids[2 * pair]] = std::numeric_limits<float>::infinity();
  }
  return false;
}

void Crew::repack(size_t n_pairs) {
  spare_.take(chains_, order_, n_pairs);
  std::swap(chains_, spare_);
}

void Crew::pair_up() {
  const size_t count = chains_.size;
  order_.resize(2 * count);
  for (size_t i = 0; i < 2 * count; ++i) order_[i] = i / 2 + i % 2 * count;
  repack(count);
}

// The leading chain of a pair that has met goes on alone, if its states are still wanted.
void Crew::merge_met_pairs() {
  const size_t n_pairs = chains_.n_pairs;
  order_.resize(chains_.size);
  met_.resize(n_pairs);
  size_t n_met = 0, n_kept = 0;
  for (size_t pair = 0; pair < n_pairs; ++pair) {
    const size_t has_met = chains_.has_met(pair) ? 1 : 0;
    met_[n_met] = order_[n_kept] = 2 * pair;
    order_[n_kept + 1] = 2 * pair + 1;
    n_met += has_met;
    n_kept += 2 - 2 * has_met;
  }
  if (n_met == 0) return;
  met_.resize(n_met);
  order_.resize(n_kept);
  for (const size_t chain : met_)
    job_->meeting_times[chains_.ids[chain]] = static_cast<float>(step_);
  if (step_ <= job_->plan.length) {
    size_t single = 2 * n_pairs;
    for (const size_t chain : met_) {
      while (single < chains_.size && chains_.ids[single] < chains_.ids[chain])
        order_.push_back(single++);
      order_.push_back(chain);
    }
    while (single < chains_.size) order_.push_back(single++);
  }
  repack(n_pairs - n_met);
}

size_t Crew::tally_of(size_t id) const {
  return static_cast<size_t>(std::ranges::upper_bound(tally_starts_, id) - tally_starts_.begin()) -
         1;
}

void Crew::emit_states() {
  const Plan& plan = job_->plan;
  const size_t paired = 2 * chains_.n_pairs, rungs = chains_.rungs;
  const float share = 1 / static_cast<float>(plan.length - plan.burn_in + 1);
  const float average = step_ <= plan.length ? share : 0;
  const float correction =
      paired == 0 ? 0 : share * static_cast<float>(plan.correction_weight(step_));
  if (emitted_.size() < chains_.size) emitted_.resize(chains_.size);
  // Chains from `first` to `last`, `stride` apart, with the weights of even and of odd ones.
  const auto emit = [&](size_t first, size_t last, size_t stride, std::array<float, 2> weights) {
    const size_t* ids = chains_.ids.data();
    for (size_t chain = first; chain < last;) {
      const size_t tally = tally_of(ids[chain]), next_tally = tally_starts_[tally + 1];
      Emitted* end = emitted_.data();
      for (; chain < last && ids[chain] < next_tally; chain += stride) {
        *end++ = {ids[chain], chain * rungs, weights[chain % 2]};
      }
      job_->emit(tally, chains_.rows, {emitted_.data(), end});
    }
  };
  if (average + correction != 0) {
    emit(0, paired, correction != 0 ? 1 : 2, {average + correction, -correction});
  }
  if (average != 0) emit(paired, chains_.size, 1, {average, average});
}

std::pair<size_t, size_t> Crew::id_range() const {
  const size_t paired = 2 * chains_.n_pairs, last = chains_.size - 1;
  return {std::min(chains_.ids[0], chains_.ids[std::min(paired, last)]),
          std::max(chains_.ids[last], chains_.ids[paired == 0 ? 0 : paired - 1])};
}

// Before the lag, partners are still waiting outside the block. After the length, a pair is taken
// to need as long again as it has had.
bool Crew::can_share() const {
  constexpr double least_nanoseconds = 30'000;
  const Plan& plan = job_->plan;
  if (plan.is_coupled() && step_ < plan.lag) return false;
  const size_t steps = step_ < plan.length ? plan.length - step_
                                           : std::min(step_ - plan.lag, plan.max_steps - step_);
  const auto sweeps = static_cast<double>(chains_.n_rows()) * static_cast<double>(steps);
  const auto [lowest, highest] = id_range();
  return sweeps * model_.traits().sweep_nanoseconds > least_nanoseconds &&
         tally_of(lowest) != tally_of(highest);
}

void Crew::share_with(Crew& other) {
  order_.assign(chains_.ids.data(), chains_.ids.data() + chains_.size);
  std::ranges::sort(order_);
  const size_t middle = tally_of(order_[order_.size() / 2]);
  const size_t border = tally_starts_[std::max(middle, tally_of(order_[0]) + 1)];
  // Lists the chains on one side of the border, and returns how many pairs they are.
  const auto choose = [&](bool is_below) {
    order_.clear();
    size_t paired = 0;
    for (size_t chain = 0; chain < chains_.size; ++chain) {
      if ((chains_.ids[chain] < border) != is_below) continue;
      order_.push_back(chain);
      paired += chain < 2 * chains_.n_pairs ? 1 : 0;
    }
    return paired / 2;
  };
  const size_t n_given = choose(false);
  other.chains_.take(chains_, order_, n_given);
  other.kernel_->restart(job_->plan.is_long());
  other.step_ = step_;
  repack(choose(true));
}

}  // namespace tauboltz
