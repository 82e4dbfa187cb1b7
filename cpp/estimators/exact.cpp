// The exact gradient, by enumeration or, for Gaussian layers, from the first two moments.
#include "estimators/estimator.hpp"
#include "evaluate/enumeration.hpp"

namespace tauboltz {
namespace {

class Exact : public Estimator {
 public:
  void plan(const Update& update) override { update.stats.unbiased = true; }

  void sum_out_gaps(const Update& update) override {
    const auto gradient = [&](size_t tally) { return update.accumulator.sum(tally); };
    for (const size_t position : update.batch.incomplete) {
      Enumeration(update.model, update.batch.observed(position))
          .add_statistics(update.batch.weights[position], {}, gradient, most_tallies, update.team);
    }
  }

  void estimate(const Update& update) override {
    const auto* rbm = dynamic_cast<const Rbm*>(&update.model);
    if (rbm != nullptr && rbm->is_gaussian()) {
      const Rows points = rbm->sigma_points(update.team);
      const auto weight =
          static_cast<float>(-update.batch.mass / static_cast<double>(points.size()));
      std::vector<Emitted> states;
      for (const size_t row : owned_ids(points.size(), update.cluster)) {
        states.push_back({row, row, weight});
      }
      update.accumulator.add(0, points, states, update.team);
      return;
    }
    const auto gradient = [&](size_t tally) { return update.accumulator.sum(tally); };
    Enumeration(update.model)
        .add_statistics(-update.batch.mass, update.cluster, gradient, most_tallies, update.team);
  }
};

}  // namespace

std::unique_ptr<Estimator> make_exact() { return std::make_unique<Exact>(); }

}  // namespace tauboltz
