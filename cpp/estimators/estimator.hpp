// Estimators of the likelihood's gradient: each emits weighted states into the accumulator.
#pragma once

#include "base/archive.hpp"
#include "estimators/accumulator.hpp"
#include "estimators/batch.hpp"
#include "mcmc/driver.hpp"

namespace tauboltz {

// Where an update's model term came from. The numbers are saved: add to the end.
enum class Source : std::uint8_t { uncoupled, sweeps, rounds, fallback };

// Counts are this rank's until the trainer has summed them.
struct Stats {
  double sweeps = 0, pilot_sweeps = 0;
  double n_truncated = 0;
  double gap_pairs = 0, gap_steps = 0;  // Of the pairs that sum out gaps: how many, how long apart.
  std::vector<float> meeting_times;
  Source source = Source::uncoupled;
  bool unbiased = false;
};

// All that an estimator may use during one update.
struct Update {
  Model& model;
  Batch& batch;
  const Rows& anchors;  // Rows of data that are the same on every rank.
  Stream stream;
  Team& team;
  const Cluster& cluster;
  Driver& driver;
  Accumulator& accumulator;
  Stats& stats;
  size_t number;  // Of the updates before this one.

  // Takes states of `n_chains` chains, counted over all ranks, whose mean is the model term.
  Job::Emit model_term(size_t n_chains) const;
  // Runs such chains.
  void add_model_term(Job& job, size_t n_chains) const;
  // Runs a clamped chain or pair for each row with gaps, whose mean is that row's data term.
  void add_incomplete_rows(const Plan& plan) const;
};

class Estimator {
 public:
  virtual ~Estimator() = default;

  // Whether the model's base has to follow the data.
  virtual bool uses_base() const { return false; }
  // Settles how the update will be done. Every rank calls it, and it may communicate.
  virtual void plan(const Update& /*update*/) {}
  // Adds the data terms of the rows with gaps. By default, from short clamped chains.
  virtual void sum_out_gaps(const Update& update);
  // Adds minus the model term. It leaves the estimator's state as it was, so it can be interrupted.
  virtual void estimate(const Update& update) = 0;
  // Whether training had better make no step, given the update's statistics over all ranks.
  virtual bool is_spoilt(const Stats& /*stats*/) const { return false; }
  // Whether the slowest pair was late, and may yet be counted as cut off.
  virtual bool may_drop_slowest(const Stats& /*stats*/) const { return false; }
  // The update is complete, and these are its statistics over all ranks.
  virtual void commit(const Stats& /*stats*/) {}

  // Every rank calls these. An archive loads on any number of ranks.
  virtual void save(Archive& /*archive*/, const Model& /*model*/,
                    const Cluster& /*cluster*/) const {}
  virtual void load(const Archive& /*archive*/, const Model& /*model*/) {}
};

// Zero chains means as many as the batch has rows.
std::unique_ptr<Estimator> make_contrastive(size_t n_sweeps, size_t n_chains);

// At each update, the share `renewal` of the chains start afresh from the data.
std::unique_ptr<Estimator> make_persistent(std::vector<float> ladder, size_t n_sweeps,
                                           size_t n_chains, bool scans, double renewal);
std::unique_ptr<Estimator> make_exact();

}  // namespace tauboltz
