// Chooses for each row between flips and a product, by counting the flips.
#include "mcmc/flip_tracker.hpp"

#include "models/products.hpp"

namespace tauboltz {
namespace {

// In flips for each unit of depth: a product's cost for each row, and for its tables.
constexpr double row_cost = 0.12, tables_cost = 7;
constexpr double coarse_share = 0.55;  // The cost of a coarse product, against an exact one.

// Listing a flip costs about as much as adding two vectors.
double flip_cost(size_t width) {
  return 1 + 2 / static_cast<double>(divide_up(width, row_padding));
}

}  // namespace

void FlipTracker::make_room(const States& states, const Chains& chains) {
  if (zeros_.rows() == 0) zeros_ = states_ = far_states_ = States(Coding::bits, 1, states.width());
  states_.resize(chains.n_tags);
  known_.resize(chains.n_tags);
}

bool FlipTracker::skips_if_far(const States& states, const Chains& chains) {
  make_room(states, chains);
  const size_t count = chains.n_rows(), width = states.width();
  size_t n_flips = 0;
  for (size_t row = 0; row < count; ++row) {
    const size_t tag = chains.tags[row];
    const std::uint8_t* from = known_[tag] == Known::nothing ? zeros_.bytes(0) : states_.bytes(tag);
    n_flips += simd::kernels().count_flips(from, states.bytes(row), width);
  }
  const double product_cost = row_cost * static_cast<double>(count) + tables_cost;
  if (static_cast<double>(n_flips) < coarse_share * product_cost * static_cast<double>(width))
    return false;
  for (size_t row = 0; row < count; ++row) {
    states_.copy(chains.tags[row], states, row);
    known_[chains.tags[row]] = Known::state;
  }
  return true;
}

// A row starts from the nearest of its own last state, its leader's new one, and all zeros.
void FlipTracker::find_routes(const States& states, const Chains& chains, const float* bias) {
  const auto count_flips = simd::kernels().count_flips;
  const size_t rungs = chains.rungs, width = states.width();
  routes_.clear();
  for (size_t chain = 0; chain < chains.size; ++chain) {
    const bool is_paired = chain < 2 * chains.n_pairs;
    if (is_paired && chains.is_spent[chain / 2] != 0) continue;
    for (size_t row = chain * rungs; row < (chain + 1) * rungs; ++row) {
      const size_t tag = chains.tags[row];
      Route route{.row = row, .n_flips = width + 1};
      const auto consider = [&](const std::uint8_t* from, const float* before) {
        const size_t n_flips = count_flips(from, states.bytes(row), width);
        if (n_flips >= route.n_flips) return;
        route = {row, n_flips, {from, states.bytes(row), before, fields_[tag]}};
      };
      if (known_[tag] == Known::fields) consider(states_.bytes(tag), fields_[tag]);
      consider(zeros_.bytes(0), bias);
      if (is_paired && chain % 2 == 1) {
        consider(states.bytes(row - rungs), fields_[chains.tags[row - rungs]]);
      }
      routes_.push_back(route);
    }
  }
}

// Rows that are far from every known state go to a product, if they pay for its tables.
void FlipTracker::sort_routes(size_t depth) {
  const double far_flips = row_cost * static_cast<double>(depth) / flip_cost(fields_.width());
  double excess = 0;
  for (const Route& route : routes_) {
    excess += std::max(static_cast<double>(route.n_flips) - far_flips, 0.0);
  }
  const bool multiplies = excess * row_cost > far_flips * tables_cost;
  near_.clear();
  far_.clear();
  n_near_flips_ = 0;
  for (const Route& route : routes_) {
    if (multiplies && static_cast<double>(route.n_flips) > far_flips) {
      far_.push_back(route.row);
    } else {
      near_.push_back(route.flips);
      n_near_flips_ += route.n_flips;
    }
  }
}

void FlipTracker::compute(const States& states, const Chains& chains,
                          const SweepWeights::Direction& direction, Reals out, Team& team) {
  const Factor factor{direction.weights[0], direction.weights.stride()};
  const float* bias = direction.bias.data();
  if (!direction.is_on_grid) return multiply(states, 0, factor, bias, out, team);
  make_room(states, chains);
  if (fields_.width() == 0) fields_ = Matrix(0, out.width);
  fields_.resize(chains.n_tags);
  find_routes(states, chains, bias);
  sort_routes(direction.depth);

  if (!far_.empty()) {
    far_states_.resize(far_.size());
    gather(far_states_.values(0), states.values(0), states.stride(), far_);
    multiply(far_states_, 0, factor, bias, out.slice(0, far_.size()), team);
    for (size_t i = 0; i < far_.size(); ++i) {
      std::copy_n(out[i], padded(out.width), fields_[chains.tags[far_[i]]]);
    }
  }
  constexpr size_t tile = 64;
  team.split(divide_up(out.width, tile), 0.04 * static_cast<double>(n_near_flips_ * out.width),
             [&](size_t first, size_t last) {
               ConstReals weights = direction.weights.view(0, direction.depth);
               weights.width = std::min(last * tile, out.width);
               simd::kernels().apply_flips(near_.data(), near_.size(), weights, first * tile);
             });
  for (const Route& route : routes_) {
    const size_t tag = chains.tags[route.row];
    states_.copy(tag, states, route.row);
    known_[tag] = Known::fields;
    if (far_.size() < out.rows) std::copy_n(fields_[tag], padded(out.width), out[route.row]);
  }
}

}  // namespace tauboltz
