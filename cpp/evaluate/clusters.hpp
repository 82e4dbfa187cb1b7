// Groups chains, or rows of data, by the means of their units, and fits a base to each group.
#pragma once

#include "models/model.hpp"

namespace tauboltz {

// A row for each chain, laid out as a base is.
struct Profiles {
  Profiles(const Model& model, size_t count, double states_each)
      : means(Coding::reals, count, model.path().base_size), states_each(states_each) {}

  // Means of a few states are mostly noise in a wide layer, and a base fitted to them is far from
  // its mode. Those that the hidden layer implies have next to none.
  void smooth(const Model& model, Team& team);

  States means;
  double states_each;  // How many states a row is the mean of, or is worth.
};

// The profiles of single states, whose fields are up to date and are then used up.
Profiles profile(const Model& model, Rows& rows);

// Up to `most` clusters by weighted k-means on the visible means, with a row and a size for each.
// Rows of no weight are left out. The heaviest row seeds the first cluster, and outliers tend to
// get their own.
struct Clusters {
  Clusters(const Model& model, const Profiles& profiles, std::span<const double> weights,
           size_t most, Stream stream, Team& team);

  void append_bases(const Model& model, Matrix& bases) const;

  Matrix means;
  std::vector<double> n_states;  // The effective number behind each mean.
};

}  // namespace tauboltz
