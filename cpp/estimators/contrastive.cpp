// Contrastive divergence: chains start at the data and stop after k sweeps (Hinton 2002).
#include "estimators/estimator.hpp"

namespace tauboltz {
namespace {

class Contrastive : public Estimator {
 public:
  Contrastive(size_t n_sweeps, size_t n_chains) : n_sweeps_(n_sweeps), n_chains_(n_chains) {}

  void estimate(const Update& update) override {
    const size_t n_chains = n_chains_ != 0 ? n_chains_ : update.batch.weights.size();
    const Plan plan{.burn_in = n_sweeps_, .length = n_sweeps_};
    Job job{.plan = plan, .stream = update.stream};
    update.batch.start_chains(job, n_chains, update.model, update.team);
    update.add_model_term(job, n_chains);
  }

 private:
  size_t n_sweeps_, n_chains_;
};

}  // namespace

std::unique_ptr<Estimator> make_contrastive(size_t n_sweeps, size_t n_chains) {
  return std::make_unique<Contrastive>(n_sweeps, n_chains);
}

}  // namespace tauboltz
