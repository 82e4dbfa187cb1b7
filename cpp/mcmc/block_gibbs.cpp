// One sweep of block Gibbs sampling, with pairs coupled layer by layer.
#include "mcmc/block_gibbs.hpp"

#include <cmath>

#include "simd/kernels.hpp"

namespace tauboltz {
namespace {

void temper_layer(const Chains& chains, Reals fields, size_t offset) {
  if (chains.is_tempered) temper(fields, chains.betas.data(), chains.bases(), offset, fields);
}

// Only chains that anneal are both tempered and screened.
simd::Tempering tempering(const Chains& chains, size_t offset) {
  return {chains.is_tempered ? chains.betas.data() : nullptr, chains.own_bases.data(), offset};
}

// Two chains that agree on one layer go on to agree on everything. Returns whether any are left.
bool mark_spent_pairs(Chains& chains, const States& layer) {
  if (!chains.drops_met_pairs) return true;
  const size_t rungs = chains.rungs;
  size_t n_spent = 0;
  for (size_t pair = 0; pair < chains.n_pairs; ++pair) {
    n_spent += chains.is_spent[pair] |=
        layer.equal(2 * pair * rungs, (2 * pair + 1) * rungs, rungs);
  }
  return 2 * n_spent < chains.size;
}

// Clamped sites get one field in both chains of a pair, so that they cannot keep it from meeting.
void blank_clamped(const Units& units, const Chains& chains, Reals fields) {
  for (size_t row = 0; row < fields.rows; ++row) {
    const float* clamp = chains.clamp(row);
    for (size_t first = 0; first < units.width; first += units.sites) {
      float* field = fields[row] + first;
      for (size_t i = 0; i < units.sites; ++i) field[i] = std::isnan(clamp[i]) ? field[i] : 0;
    }
  }
}

}  // namespace

void BlockGibbs::restart(bool is_long_run) {
  is_long_run_ = is_long_run;
  to_hidden_.forget();
  to_visible_.forget();
}

void BlockGibbs::draw_layer(const Units& units, ConstReals fields, Chains& chains, States& out,
                            Team& team) {
  const size_t rungs = chains.rungs, paired = chains.n_paired_rows();
  const double row_nanoseconds = 0.3 * static_cast<double>(fields.width);
  const size_t singles = fields.rows - paired;
  team.split(singles, row_nanoseconds * static_cast<double>(singles), [&](size_t a, size_t b) {
    if (a == b) return;
    units.draw(fields.slice(paired + a, b - a), &chains.streams[paired + a], out, paired + a);
  });
  if (paired == 0) return;
  leading_rows_.resize(paired / 2);
  size_t count = 0;
  for (size_t pair = 0; pair < chains.n_pairs; ++pair) {
    for (size_t rung = 0; rung < rungs; ++rung)
      leading_rows_[count + rung] = 2 * pair * rungs + rung;
    count += chains.is_spent[pair] != 0 ? 0 : rungs;
  }
  team.split(count, 4 * row_nanoseconds * static_cast<double>(count), [&](size_t a, size_t b) {
    units.draw_coupled({fields, leading_rows_.data() + a, b - a, rungs, chains.streams.data()},
                       out);
  });
}

// In a long run the draws are the same either way, so the choice may depend on the crew.
bool BlockGibbs::choose_screening(const CoarseWeights& coarse, FlipTracker& tracker,
                                  const States& given, const Chains& chains) {
  return coarse.is_useful() && (!is_long_run_ || tracker.skips_if_far(given, chains));
}

void BlockGibbs::compute_hidden_fields(Chains& chains, Team& team) {
  if (is_long_run_) {
    to_hidden_.compute(chains.rows.visible, chains, model_.sweep_weights().to_hidden,
                       chains.rows.fields.view(0, chains.n_rows()), team);
  } else {
    model_.compute_fields(chains.rows, 0, chains.n_rows(), team);
  }
}

void BlockGibbs::draw_hidden(Chains& chains, Team& team) {
  const Reals fields = chains.rows.fields.view(0, chains.n_rows());
  if (!chains.has_fields) {
    const CoarseWeights& coarse = model_.coarse_to_hidden();
    if (choose_screening(coarse, to_hidden_, chains.rows.visible, chains)) {
      return coarse.draw(chains.rows.visible, fields.rows, chains.streams.data(), coarse_sums_,
                         hidden_, team, tempering(chains, model_.hidden_offset()));
    }
    compute_hidden_fields(chains, team);
  }
  temper_layer(chains, fields, model_.hidden_offset());
  draw_layer(model_.hidden(), fields, chains, hidden_, team);
}

void BlockGibbs::draw_visible(Chains& chains, Team& team) {
  const Units& visible = model_.visible();
  const Reals fields = visible_fields_.view(0, chains.n_rows());
  const CoarseWeights& coarse = model_.coarse_to_visible();
  if (choose_screening(coarse, to_visible_, hidden_, chains)) {
    return coarse.draw(hidden_, fields.rows, chains.streams.data(), coarse_sums_,
                       chains.rows.visible, team, tempering(chains, 0));
  }
  if (is_long_run_) {
    to_visible_.compute(hidden_, chains, model_.sweep_weights().to_visible, fields, team);
  } else {
    model_.compute_visible_fields(hidden_, fields, team);
  }
  temper_layer(chains, fields, 0);
  if (chains.scans) scan_.run(chains, hidden_, fields);
  if (!chains.clamps.empty()) blank_clamped(visible, chains, fields);
  draw_layer(visible, fields, chains, chains.rows.visible, team);
  for (size_t row = 0; !chains.clamps.empty() && row < fields.rows; ++row) {
    visible.overwrite(chains.rows.visible, row, chains.clamp(row));
  }
}

void BlockGibbs::sweep(Chains& chains, Team& team) {
  hidden_.resize(chains.n_rows());
  visible_fields_.resize(chains.n_rows());
  draw_hidden(chains, team);
  if (!mark_spent_pairs(chains, hidden_)) return;
  draw_visible(chains, team);
  if (!mark_spent_pairs(chains, chains.rows.visible)) return;
  chains.has_fields = chains.wants_fields;
  if (chains.wants_fields) compute_hidden_fields(chains, team);
}

}  // namespace tauboltz
