// Persistent chains (Tieleman 2008), with parallel tempering if the ladder has several rungs.
#include "estimators/chain_store.hpp"

namespace tauboltz {
namespace {

class Persistent : public Estimator {
 public:
  Persistent(std::vector<float> ladder, size_t n_sweeps, size_t n_chains, bool scans,
             double renewal)
      : plan_{.ladder = std::move(ladder), .burn_in = n_sweeps, .length = n_sweeps, .scans = scans},
        n_chains_(n_chains),
        renewal_(renewal) {
    plan_.check();
    if (!(renewal >= 0 && renewal <= 1)) throw std::invalid_argument("renewal must be a share");
    if (n_chains == 0) throw std::invalid_argument("there must be a chain");
  }

  bool uses_base() const override { return plan_.ladder.size() > 1; }

  void estimate(const Update& update) override {
    Job job{.plan = plan_, .stream = update.stream};
    // An RBM draws its hidden layer under the last update's fields, as is usual. It saves a
    // product.
    job.start_sets_fields = update.model.traits().tolerates_stale_fields;
    chains_.start_chains(job, n_chains_, update);
    chains_.renew(job, renewal_, update);
    const bool can_join =
        job.is_plain() && job.start_sets_fields && update.batch.can_be_joined(update.model);
    if (can_join && job.ids.size() <= 2 * update.batch.rows.size()) return join_batch(job, update);
    update.add_model_term(job, n_chains_);
  }

  void commit(const Stats& /*stats*/) override {
    chains_.commit();
    plan_.first_round = (plan_.first_round + plan_.length) % 2;
  }

  void save(Archive& archive, const Model& model, const Cluster& cluster) const override {
    chains_.save(archive, model, cluster);
    archive.numbers["round"] = {static_cast<double>(plan_.first_round)};
  }
  void load(const Archive& archive, const Model& model) override {
    chains_.load(archive, model);
    plan_.first_round = archive.count("round");
  }

 private:
  // The chains end as further rows of the batch, so that one product gives the fields of both.
  void join_batch(Job& job, const Update& update) {
    Batch& batch = update.batch;
    const size_t first = batch.rows.size();
    const auto row_of = [&](size_t id) { return first + id / update.cluster.size; };
    batch.rows.resize(first + job.ids.size());
    job.finish_needs_fields = false;
    job.finish = [&](size_t id, const Rows& rows, size_t row) {
      batch.rows.visible.copy(row_of(id), rows.visible, row);
    };
    update.stats.sweeps += update.driver.run(job, update.team);
    batch.need_fields(update.model, update.team);
    const auto weight = static_cast<float>(-batch.mass / static_cast<double>(n_chains_));
    for (const size_t id : job.ids) {
      chains_.finish(id, batch.rows, row_of(id));
      batch.complete.push_back({id, row_of(id), weight});
    }
  }

  Plan plan_;
  size_t n_chains_;
  double renewal_;
  ChainStore chains_{"persistent"};
};

}  // namespace

std::unique_ptr<Estimator> make_persistent(std::vector<float> ladder, size_t n_sweeps,
                                           size_t n_chains, bool scans, double renewal) {
  return std::make_unique<Persistent>(std::move(ladder), n_sweeps, n_chains, scans, renewal);
}

}  // namespace tauboltz
