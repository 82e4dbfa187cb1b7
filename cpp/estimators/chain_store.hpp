// Chains that live from one update to the next.
#pragma once

#include "estimators/estimator.hpp"
#include "mcmc/population.hpp"

namespace tauboltz {

class ChainStore {
 public:
  explicit ChainStore(std::string name) : name_(std::move(name)) {}

  // Makes the job continue the first `n_chains` chains. New chains start from anchor rows, and new
  // rungs from the coldest old one. The job is given the fields of the earlier parameters too.
  void start_chains(Job& job, size_t n_chains, const Update& update);
  // Makes that share of the job's chains, taken in turn, start afresh from anchor rows.
  void renew(Job& job, double share, const Update& update) const;
  void finish(size_t id, const Rows& rows, size_t row) { next_.keep(id, rows, row); }
  // Keeps the states in which the last job ended.
  void commit();

  void save(Archive& archive, const Model& model, const Cluster& cluster) const;
  void load(const Archive& archive, const Model& model);

 private:
  void reshape(size_t n_chains, size_t rungs, const Update& update);

  std::string name_;
  Population kept_, next_;
  size_t n_moved_ = 0;
};

}  // namespace tauboltz
