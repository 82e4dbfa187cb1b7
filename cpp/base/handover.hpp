// Lets workers who have run out of work take over part of another's.
#pragma once

#include "base/team.hpp"

namespace tauboltz {

class Handover {
 public:
  explicit Handover(size_t n_workers) : has_work_(n_workers) {}

  // A worker calls this before it looks for its first work.
  void begin() { ++n_busy_; }

  // Waits until the worker has been given work, or nobody has any left to give.
  bool wait_for_work(size_t worker, Team& team) {
    has_work_[worker] = false;
    {
      const std::scoped_lock lock(mutex_);
      idle_.push_back(worker);
      is_wanted_ = true;
    }
    --n_busy_;
    team.wait_until([&] { return has_work_[worker] || n_busy_ == 0; });
    return has_work_[worker];
  }

  bool is_wanted() const { return is_wanted_.load(std::memory_order_relaxed); }

  // Calls hand_over(worker) for an idle worker, if there is one, and then wakes it.
  template <class HandOver>
  void give(const HandOver& hand_over) {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return;
    const size_t worker = idle_.back();
    idle_.pop_back();
    is_wanted_ = !idle_.empty();
    hand_over(worker);
    ++n_busy_;
    has_work_[worker] = true;
  }

 private:
  std::mutex mutex_;
  std::vector<size_t> idle_;
  std::vector<std::atomic<bool>> has_work_;
  std::atomic<size_t> n_busy_{0};
  std::atomic<bool> is_wanted_{false};
};

}  // namespace tauboltz
