// A mode far from the data lies along some strong direction of the couplings, whatever the biases
// are. So scouts start at both ends of such directions, which a few steps of power iteration find.
#include "evaluate/scouts.hpp"

#include <cmath>
#include <numeric>

#include "evaluate/schedule.hpp"

namespace tauboltz {
namespace {

constexpr size_t most_pulls = 5;
// The root mean square of a start's fields lies between these.
constexpr double weakest_start = 1, strongest_start = 16;

void rescale(float* values, size_t width, double size) {
  const double squares = std::inner_product(values, values + width, values, 0.0);
  const double scale = squares > 0 ? size * std::sqrt(static_cast<double>(width) / squares) : 0;
  for (size_t i = 0; i < width; ++i) values[i] = static_cast<float>(scale * values[i]);
}

// Noise on all units or on one, or in the first row the same field on all.
States first_directions(size_t count, size_t width, Stream stream) {
  States directions(Coding::reals, count, width);
  for (size_t row = 0; row < count; ++row) {
    float* values = directions.values(row);
    if (row % 2 == 1) values[stream.next() % width] = 1;
    for (size_t i = 0; row % 2 == 0 && i < width; ++i) {
      values[i] = row == 0 ? 1 : static_cast<float>(stream.uniform() - 0.5);
    }
  }
  return directions;
}

// Row r has been through the couplings r times, modulo the most. Between pulls a direction becomes
// the shift in the units' means, which leaves out what moves no unit, such as a Potts gauge.
States strong_directions(const Model& model, size_t count, Stream stream, Team& team) {
  const Units& units = model.visible();
  const std::vector<float> ones(count, 1);
  Buffer at_rest(spaced(units.width));
  units.mean({at_rest.data(), 0, 1, units.width}, ones.data());
  States directions = first_directions(count, units.width, stream), chosen = directions;
  for (size_t pulls = 1; pulls <= most_pulls; ++pulls) {
    team.poll();
    for (size_t row = 0; row < count; ++row) rescale(directions.values(row), units.width, 1);
    units.mean(directions.reals(0, count), ones.data());
    for (size_t row = 0; row < count; ++row) {
      for (size_t i = 0; i < units.width; ++i) directions.values(row)[i] -= at_rest[i];
    }
    model.pull(directions, team);
    for (size_t row = 0; row < count; ++row) {
      if (row / 2 % (most_pulls + 1) == pulls) chosen.copy(row, directions, row);
    }
  }
  return chosen;
}

}  // namespace

Population place_scouts(const Model& model, const Rows& anchors, size_t count, Stream stream,
                        Team& team) {
  const Units& units = model.visible();
  Population scouts{.rows = model.make_rows()};
  scouts.rows.resize(count);
  const size_t n_directions = anchors.size() == 0 ? count / 2 : count / 4;
  States directions = strong_directions(model, n_directions, stream.child(Purpose::start), team);
  for (size_t row = 0; row < 2 * n_directions; ++row) {
    const double size = weakest_start * std::pow(strongest_start / weakest_start, stream.uniform());
    rescale(directions.values(row / 2), units.width, -size);  // The second turn is the other end.
    units.draw(directions.reals(row / 2, 1), &stream, scouts.rows.visible, row);
  }
  for (size_t row = 2 * n_directions; row < count; ++row) {
    if (anchors.size() == 0) {
      model.draw_base(scouts.rows.visible, row, stream);
    } else {
      scouts.rows.visible.copy(row, anchors.visible, stream.next() % anchors.size());
    }
  }
  return scouts;
}

Profiles linger(const Annealer& annealer, Population& chains, size_t n_steps, Stream stream) {
  constexpr size_t n_looks = 8;
  const float weight = 1.0F / n_looks;
  Profiles profiles(annealer.model, chains.size(), n_looks);
  for (size_t look = 0; look < n_looks; ++look) {
    annealer.advance(chains, divide_up(n_steps, n_looks), stream.child(look));
    for (const size_t id : owned_ids(chains.size(), annealer.cluster)) {
      annealer.model.add_means(chains.rows, id, 1, &weight, profiles.means.values(id));
    }
  }
  annealer.cluster.sum({profiles.means.values(0), chains.size() * profiles.means.stride()});
  profiles.smooth(annealer.model, annealer.team);
  return profiles;
}

std::vector<double> weigh_modes(const Annealer& annealer, const Profiles& profiles, size_t n_steps,
                                Stream stream) {
  const Path& path = annealer.model.path();
  Matrix bases(profiles.means.rows(), path.base_size);
  std::vector<size_t> strata(bases.rows());
  for (size_t i = 0; i < bases.rows(); ++i) {
    path.fit(profiles.means.values(i), static_cast<size_t>(profiles.states_each), 0.0F, bases[i]);
    strata[i] = i;
  }
  Population chains = annealer.begin(bases, strata, stream);
  annealer.anneal(chains, bases, Schedule().betas(n_steps), stream);
  annealer.cluster.share(chains.log_weights);
  for (size_t i = 0; i < bases.rows(); ++i) {
    chains.log_weights[i] += path.log_partition(bases[i], nullptr);
  }
  return chains.log_weights;
}

}  // namespace tauboltz
