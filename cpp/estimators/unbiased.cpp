// Unbiased contrastive divergence (Qiu, Zhang and Wang 2020), from coupled sweeps or rounds.
#include <cmath>

#include "estimators/chain_store.hpp"
#include "estimators/tuner.hpp"

namespace tauboltz {
namespace {

// The lag for gaps is a running mean, which only a cap on the pairs' steps bounds.
constexpr double first_gap_lag = 8, gap_lag_per_step_apart = 2.5;
constexpr double gap_lag_memory = 0.8, gap_lag_news = 0.2;

class Unbiased : public Estimator {
 public:
  Unbiased(UnbiasedSettings settings, std::unique_ptr<Estimator> fallback)
      : tuner_(std::move(settings)), fallback_(std::move(fallback)) {}

  bool uses_base() const override {
    const UnbiasedSettings& settings = tuner_.settings();
    return settings.ladder.size() != 1 || !settings.lag || settings.may_couple_rounds || fallback_;
  }

  void plan(const Update& update) override {
    tuner_.refresh({update.model, update.anchors, update.stream.child(Purpose::pilot), update.team,
                    update.cluster, update.driver, update.stats.pilot_sweeps});
    update.stats.source = tuner_.source();
    update.stats.unbiased = tuner_.source() != Source::fallback;
  }

  // Conditional laws mix faster than the model does, so these pairs have their own, shorter lag.
  void sum_out_gaps(const Update& update) override {
    if (tuner_.source() == Source::fallback) return fallback_->sum_out_gaps(update);
    Plan plan = tuner_.sweeps().plan();
    plan.lag = plan.burn_in = 2 * static_cast<size_t>(std::ceil(gap_lag_ / 2));
    plan.length = 2 * plan.lag;
    plan.max_steps = std::max(plan.max_steps, plan.length);
    update.add_incomplete_rows(plan);
  }

  void estimate(const Update& update) override {
    if (tuner_.source() == Source::sweeps) return add_coupled_sweeps(update);
    if (tuner_.source() == Source::rounds) return add_coupled_rounds(update);
    fallback_->estimate(update);
  }

  // A pair that was given up has added a huge part of its correction, which is biased all the same.
  bool is_spoilt(const Stats& stats) const override {
    return !tuner_.settings().max_steps &&
           std::ranges::any_of(stats.meeting_times, [](float time) { return std::isinf(time); });
  }

  bool may_drop_slowest(const Stats& stats) const override {
    return fallback_ && !tuner_.settings().max_steps && stats.source == Source::sweeps &&
           !is_spoilt(stats) && tuner_.sweeps().is_late(stats);
  }

  void commit(const Stats& stats) override {
    if (stats.source == Source::fallback) {
      fallback_->commit(stats);
    } else if (stats.source == Source::sweeps && !tuner_.settings().starts_from_data) {
      chains_.commit();
    }
    if (stats.gap_pairs > 0) {
      const double news = gap_lag_news * gap_lag_per_step_apart * stats.gap_steps / stats.gap_pairs;
      gap_lag_ = std::max(gap_lag_memory * gap_lag_ + news, 1.0);
    }
    tuner_.observe(stats, meetings_);
  }

  void save(Archive& archive, const Model& model, const Cluster& cluster) const override {
    tuner_.save(archive);
    chains_.save(archive, model, cluster);
    archive.numbers["gap_lag"] = {gap_lag_};
    if (fallback_) fallback_->save(archive, model, cluster);
  }
  void load(const Archive& archive, const Model& model) override {
    tuner_.load(archive, model);
    chains_.load(archive, model);
    if (archive.count("gap_lag") == 0) Archive::refuse("gap_lag");
    archive.read("gap_lag", std::span(&gap_lag_, 1));
    if (fallback_) fallback_->load(archive, model);
  }

 private:
  void add_coupled_sweeps(const Update& update) {
    const SweepTuner& tuned = tuner_.sweeps();
    Job job{.plan = tuned.plan(), .stream = update.stream};
    job.expected_steps = tuned.steps_apart;
    const size_t n_pairs = tuned.count_pairs(job.plan, update.batch.weights.size());
    if (tuner_.settings().starts_from_data) {
      update.batch.start_chains(job, n_pairs, update.model, update.team);
    } else {
      chains_.start_chains(job, n_pairs, update);
    }
    update.add_model_term(job, n_pairs);
  }

  void add_coupled_rounds(const Update& update) {
    const RoundTuner& tuned = tuner_.rounds();
    const auto [n_pairs, plan] = tuned.plan(tuner_.settings(), update.batch.weights.size());
    size_t steps = 0;
    meetings_ = couple_rounds({update.model, update.cluster, update.team, update.driver, steps},
                              tuned.strata(), plan, n_pairs, update.stream.child(Purpose::chain),
                              update.model_term(n_pairs));
    // Every rank knows the totals, but the trainer sums over the ranks.
    Stats& stats = update.stats;
    stats.meeting_times.assign(n_pairs, 0);
    if (update.cluster.rank != 0) return;
    stats.meeting_times = meetings_.times;
    stats.n_truncated += static_cast<double>(std::ranges::count(meetings_.times, INFINITY));
    stats.sweeps += static_cast<double>(steps * step_sweeps(update.model));
  }

  Tuner tuner_;
  std::unique_ptr<Estimator> fallback_;
  ChainStore chains_{"pairs"};
  Meetings meetings_;  // Of the running update.
  double gap_lag_ = first_gap_lag;
};

}  // namespace

std::unique_ptr<Estimator> make_unbiased(UnbiasedSettings settings,
                                         std::unique_ptr<Estimator> fallback) {
  settings.may_give_up = fallback != nullptr;
  return std::make_unique<Unbiased>(std::move(settings), std::move(fallback));
}

}  // namespace tauboltz
