// Chains that look for a model's modes, from the data and from starts that owe nothing to it.
#pragma once

#include "evaluate/annealing.hpp"
#include "evaluate/clusters.hpp"

namespace tauboltz {

// Half of them start from the anchor rows, if there are any.
Population place_scouts(const Model& model, const Rows& anchors, size_t count, Stream stream,
                        Team& team);

// Runs chains on at the model for about `n_steps`, and returns where each stayed, on every rank.
Profiles linger(const Annealer& annealer, Population& chains, size_t n_steps, Stream stream);

// A rough log mass of the mode that each profile lies in, from one short annealing.
std::vector<double> weigh_modes(const Annealer& annealer, const Profiles& profiles, size_t n_steps,
                                Stream stream);

}  // namespace tauboltz
