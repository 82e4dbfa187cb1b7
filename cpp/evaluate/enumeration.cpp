// Walks through every state once, and sums in double precision.
#include "evaluate/enumeration.hpp"

#include <cmath>
#include <numeric>
#include <stdexcept>

#include "models/table.hpp"

namespace tauboltz {
namespace {

constexpr size_t block_states = 256;

double log_states(const Units& units) {
  return units.n_states == 0 ? INFINITY
                             : static_cast<double>(units.sites) * std::log2(units.n_states);
}

}  // namespace

double log_sum_exp(std::span<const double> values) {
  const double largest = std::ranges::max(values);
  if (std::isinf(largest)) return largest;
  double sum = 0;
  for (const double value : values) sum += std::exp(value - largest);
  return largest + std::log(sum);
}

struct Enumeration::Block {
  Rows rows;
  std::vector<double> log_weights;
  std::vector<size_t> digits;
};

Enumeration::Enumeration(const Model& model, const float* clamp) : model_(model), clamp_(clamp) {
  const auto* rbm = dynamic_cast<const Rbm*>(&model);
  if (rbm != nullptr && clamp == nullptr &&
      log_states(rbm->hidden()) < log_states(rbm->visible())) {
    exchanged_ = rbm->exchanged();
  }
  const Units& units = summed().visible();
  for (size_t site = 0; site < units.sites; ++site) {
    if (clamp != nullptr && !std::isnan(clamp[site])) continue;
    free_sites_.push_back(site);
    n_states_ *= units.n_states;
    if (n_states_ == 0 || n_states_ > size_t{1} << 32U) {
      throw std::invalid_argument("there are too many states to sum over exactly");
    }
  }
  n_blocks_ = divide_up(n_states_, block_states);
}

double Enumeration::nanoseconds() const {
  return static_cast<double>(n_states_) * model_.traits().sweep_nanoseconds / 2;
}

void Enumeration::fill(size_t index, Block& block, Team& team) const {
  team.poll();
  const Units& units = summed().visible();
  const size_t count = std::min(block_states, n_states_ - index * block_states);
  team.count(count);
  block.rows.resize(count);
  block.log_weights.resize(count);
  block.digits.resize(free_sites_.size());
  States& states = block.rows.visible;
  if (clamp_ != nullptr) units.encode(states, 0, clamp_);
  const auto set_digit = [&](size_t row, size_t place, size_t digit) {
    block.digits[place] = digit;
    units.set(states, row, free_sites_[place], units.value_of_state(digit));
  };
  for (size_t place = 0, rest = index * block_states; place < free_sites_.size(); ++place) {
    set_digit(0, place, rest % units.n_states);
    rest /= units.n_states;
  }
  for (size_t row = 1; row < count; ++row) {
    states.copy(row, states, row - 1);
    size_t place = 0;
    for (; block.digits[place] + 1 == units.n_states; ++place) set_digit(row, place, 0);
    set_digit(row, place, block.digits[place] + 1);
  }
  summed().compute_fields(block.rows, 0, count, team);
  summed().log_weights(block.rows, count, block.log_weights.data());
}

std::vector<double> Enumeration::log_masses(const Cluster& cluster, Team& team) const {
  std::vector<double> masses(n_blocks_, -INFINITY);
  team.split(n_blocks_, nanoseconds(), [&](size_t first, size_t last) {
    Block block{summed().make_rows()};
    for (size_t index = first; index < last; ++index) {
      if (!cluster.owns(index)) continue;
      fill(index, block, team);
      masses[index] = log_sum_exp(block.log_weights);
    }
  });
  return masses;
}

double Enumeration::log_partition(const Cluster& cluster, Team& team) const {
  return log_sum_exp(log_masses(cluster, team));
}

void Enumeration::add_statistics(double scale, const Cluster& cluster,
                                 const std::function<float*(size_t tally)>& gradient,
                                 size_t most_sums, Team& team) const {
  const double log_z = log_partition({}, team);
  const size_t n_tallies = std::clamp<size_t>(n_blocks_ / 16, 1, most_sums);
  team.each(n_tallies, nanoseconds(), [&](size_t tally) {
    Block block{summed().make_rows()};
    Buffer turned(exchanged_ ? exchanged_->parameters.size() : 0);
    float* target = exchanged_ ? turned.data() : gradient(tally);
    std::vector<float> weights(block_states);
    for (size_t i = n_blocks_ * tally / n_tallies; i < n_blocks_ * (tally + 1) / n_tallies; ++i) {
      if (!cluster.owns(i)) continue;
      fill(i, block, team);
      std::ranges::transform(block.log_weights, weights.begin(), [&](double log_weight) {
        return static_cast<float>(scale * std::exp(log_weight - log_z));
      });
      summed().add_statistics(block.rows, block.rows.size(), weights.data(), target, team);
    }
    if (exchanged_) {
      dynamic_cast<const Rbm&>(model_).add_exchanged(*exchanged_, target, gradient(tally));
    }
  });
}

// Each row first picks a block, so that no block is filled more than twice.
void Enumeration::sample(Reals out, Stream stream, Team& team) const {
  const auto accumulate = [](std::vector<double>& logs) {
    const double total = log_sum_exp(logs);
    double passed = 0;
    for (double& value : logs) value = passed += std::exp(value - total);
  };
  const auto pick = [](const std::vector<double>& cumulative, Stream& numbers) {
    const auto found =
        std::lower_bound(cumulative.begin(), cumulative.end() - 1, numbers.uniform());
    return static_cast<size_t>(found - cumulative.begin());
  };
  std::vector<double> masses = log_masses({}, team);
  accumulate(masses);
  std::vector<std::pair<size_t, size_t>> choices(out.rows);
  for (size_t row = 0; row < out.rows; ++row) choices[row] = {pick(masses, stream), row};
  std::ranges::sort(choices);

  const double per_row = model_.traits().sweep_nanoseconds;
  team.split(out.rows, static_cast<double>(out.rows) * per_row, [&](size_t first, size_t last) {
    Block block{summed().make_rows()};
    States drawn(model_.visible().coding, 1, model_.visible().width);
    for (size_t i = first; i < last; ++i) {
      const auto [index, row] = choices[i];
      if (i == first || index != choices[i - 1].first) {
        fill(index, block, team);
        accumulate(block.log_weights);
      }
      Stream numbers = stream.child(row);
      const size_t state = pick(block.log_weights, numbers);
      if (exchanged_) {
        model_.visible().draw(block.rows.fields.view(state, 1), &numbers, drawn, 0);
      } else {
        drawn.copy(0, block.rows.visible, state);
      }
      decode(model_.visible(), drawn, 0, out[row]);
    }
  });
}

}  // namespace tauboltz
