// The one minibatch loop: batch, estimator, gradient, optimizer.
#pragma once

#include "estimators/estimator.hpp"
#include "train/damping.hpp"
#include "train/optimizer.hpp"

namespace tauboltz {

// The parameters are those before the step that would have ruined them.
struct Diverged : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The batches of consecutive updates.
struct Feed {
  std::span<const std::int64_t> bounds;  // Update u has the positions bounds[u] to bounds[u + 1].
  std::span<const float> weights;        // One a position.
  std::span<const std::int64_t> owners;  // The rank that holds each position's row, never falling
                                         // within a batch. Empty if there is one rank.
  Table table;                           // This rank's rows, in order.

  // Throws std::invalid_argument unless the parts agree.
  void check(const Model& model, const Cluster& cluster) const;
};

struct Record {
  double sweeps, pilot_sweeps, n_truncated, unbiased, mean_meeting_time, max_meeting_time, source,
      seconds;
};

class Trainer {
 public:
  struct Rule {
    float l1 = 0, l2 = 0;
    bool centred = false;
  };

  Trainer(std::shared_ptr<Model> model, std::unique_ptr<Estimator> estimator);

  void set_optimizer(std::unique_ptr<Optimizer> optimizer) { optimizer_ = std::move(optimizer); }
  void set_rule(Rule rule) { rule_ = rule; }
  void set_damping(Damping damping) { damping_ = std::move(damping); }
  // Rows that stand for the whole data in pilots, new chains, the base and the centring.
  void set_anchors(const Table& table, Stream stream);

  // The gradient on the feed's first batch. The parameters do not change.
  const Buffer& gradient(const Feed& feed, Stream stream, const Cluster& cluster, Team& team);
  // Makes an update for each rate, but returns early once `seconds` have passed on some rank.
  void train(const Feed& feed, std::span<const double> rates, double seconds, Stream stream,
             const Cluster& cluster, Team& team);

  const Model& model() const { return *model_; }
  const Stats& stats() const { return stats_; }  // Of the last update.
  std::vector<Record> records;                   // Of each finished update, until cleared.

  Archive save(const Cluster& cluster) const;
  void load(const Archive& archive);

 private:
  // Returns how many of the table's rows the batch used.
  size_t estimate(const Feed& feed, size_t index, size_t first_row, Stream stream,
                  const Cluster& cluster, Team& team);
  Buffer& reduce(const Cluster& cluster, bool& pause, Team& team);
  bool step_in_place(double rate, const Cluster& cluster, Team& team);
  void drop_pair_if_ruinous(Buffer& gradient, double rate);
  void step(Buffer& gradient, double rate, Team& team);
  void commit();

  std::shared_ptr<Model> model_;
  std::unique_ptr<Estimator> estimator_;
  std::unique_ptr<Optimizer> optimizer_;
  Rule rule_;
  Damping damping_;
  Rows anchors_;
  Batch batch_;
  Driver driver_;
  Accumulator accumulator_;
  Stats stats_;
  Buffer before_step_;
  size_t updates_ = 0, next_calibration_ = 0;
};

}  // namespace tauboltz
