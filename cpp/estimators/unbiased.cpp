// Unbiased contrastive divergence (Qiu, Zhang and Wang 2020), with a lag, averaging and tempering.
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
      : tuner_(std::move(settings), fallback != nullptr), fallback_(std::move(fallback)) {}

  bool uses_base() const override {
    const UnbiasedSettings& settings = tuner_.settings();
    return settings.ladder.size() != 1 || !settings.lag || fallback_;
  }

  void plan(const Update& update) override {
    tuner_.refresh({update.model, update.anchors, update.stream.child(Purpose::pilot), update.team,
                    update.cluster, update.driver, update.stats.pilot_sweeps});
    update.stats.unbiased = tuner_.is_feasible();
  }

  // Conditional laws mix faster than the model does, so these pairs have their own, shorter lag.
  void sum_out_gaps(const Update& update) override {
    if (!tuner_.is_feasible()) return fallback_->sum_out_gaps(update);
    Plan plan = tuner_.plan();
    plan.lag = plan.burn_in = 2 * static_cast<size_t>(std::ceil(gap_lag_ / 2));
    plan.length = 2 * plan.lag;
    plan.max_steps = std::max(plan.max_steps, plan.length);
    update.add_incomplete_rows(plan);
  }

  void estimate(const Update& update) override {
    if (!tuner_.is_feasible()) return fallback_->estimate(update);
    Job job{.plan = tuner_.plan(), .stream = update.stream};
    job.expected_steps = tuner_.expected_steps();
    const size_t n_pairs = tuner_.count_pairs(job.plan, update.batch.weights.size());
    if (tuner_.settings().starts_from_data) {
      update.batch.start_chains(job, n_pairs, update.model, update.team);
    } else {
      chains_.start_chains(job, n_pairs, update);
    }
    update.add_model_term(job, n_pairs);
  }

  void commit(const Stats& stats) override {
    if (!tuner_.is_feasible()) {
      fallback_->commit(stats);
    } else if (!tuner_.settings().starts_from_data) {
      chains_.commit();
    }
    if (stats.gap_pairs > 0) {
      const double news = gap_lag_news * gap_lag_per_step_apart * stats.gap_steps / stats.gap_pairs;
      gap_lag_ = std::max(gap_lag_memory * gap_lag_ + news, 1.0);
    }
    tuner_.observe(stats);
  }

  void save(Archive& archive, const Model& model, const Cluster& cluster) const override {
    tuner_.save(archive);
    chains_.save(archive, model, cluster);
    archive.numbers["gap_lag"] = {gap_lag_};
    if (fallback_) fallback_->save(archive, model, cluster);
  }
  void load(const Archive& archive, const Model& model) override {
    tuner_.load(archive);
    chains_.load(archive, model);
    if (archive.count("gap_lag") == 0) Archive::refuse("gap_lag");
    archive.read("gap_lag", std::span(&gap_lag_, 1));
    if (fallback_) fallback_->load(archive, model);
  }

 private:
  Tuner tuner_;
  std::unique_ptr<Estimator> fallback_;
  ChainStore chains_{"pairs"};
  double gap_lag_ = first_gap_lag;
};

}  // namespace

std::unique_ptr<Estimator> make_unbiased(UnbiasedSettings settings,
                                         std::unique_ptr<Estimator> fallback) {
  return std::make_unique<Unbiased>(std::move(settings), std::move(fallback));
}

}  // namespace tauboltz
