// Chains that live from one update to the next.
#pragma once

#include "estimators/estimator.hpp"

namespace tauboltz {

// Every rank has room for every chain, but moves only those that it owns.
class ChainStore {
 public:
  explicit ChainStore(std::string name) : name_(std::move(name)) {}

  size_t size() const { return rows_.size() / rungs_; }

  // Makes the job continue the first `n_chains` chains. New chains start from anchor rows, and new
  // rungs from the coldest old one. The job is given the fields of the earlier parameters too.
  void start_chains(Job& job, size_t n_chains, const Update& update);
  void finish(size_t id, const Rows& rows, size_t row) {
    next_.copy(id * rungs_, rows, row, rungs_);
  }
  // Keeps the states in which the last job ended.
  void commit();

  void save(Archive& archive, const Model& model, const Cluster& cluster) const;
  void load(const Archive& archive, const Model& model);

 private:
  void reshape(size_t n_chains, size_t rungs, const Update& update);

  std::string name_;
  Rows rows_, next_;
  size_t rungs_ = 1, n_moved_ = 0;
};

}  // namespace tauboltz
