// Block Gibbs sampling of an RBM: the whole hidden layer, then the whole visible one.
#pragma once

#include "mcmc/flip_tracker.hpp"
#include "mcmc/hidden_scan.hpp"
#include "mcmc/kernel.hpp"
#include "models/rbm.hpp"

namespace tauboltz {

class BlockGibbs : public Kernel {
 public:
  explicit BlockGibbs(const Rbm& model)
      : model_(model),
        hidden_(model.hidden().coding, 0, model.hidden().width),
        visible_fields_(0, model.visible().width),
        scan_(model) {}

  void restart(bool is_long_run) override;
  void sweep(Chains& chains, Team& team) override;

 private:
  bool choose_screening(const CoarseWeights& coarse, FlipTracker& tracker, const States& given,
                        const Chains& chains);
  void compute_hidden_fields(Chains& chains, Team& team);
  void draw_hidden(Chains& chains, Team& team);
  void draw_visible(Chains& chains, Team& team);
  void draw_layer(const Units& units, ConstReals fields, Chains& chains, States& out, Team& team);

  const Rbm& model_;
  States hidden_;
  Matrix visible_fields_, coarse_sums_;
  std::vector<size_t> leading_rows_;
  HiddenScan scan_;
  bool is_long_run_ = false;
  FlipTracker to_hidden_, to_visible_;
};

}  // namespace tauboltz
