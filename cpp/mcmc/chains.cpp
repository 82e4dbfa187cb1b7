// Sets up a block of chains, and repacks it as pairs form and meet.
#include "mcmc/chains.hpp"

#include <numeric>

namespace tauboltz {

void Chains::make_room(size_t n_chains) {
  rows.resize(n_chains * rungs);
  if (streams.size() < n_chains * rungs) {
    streams.resize(n_chains * rungs);
    tags.resize(n_chains * rungs);
  }
  if (ids.size() < n_chains) ids.resize(n_chains);
}

void Chains::reset(std::span<const size_t> new_ids, std::span<const float> ladder, Stream stream,
                   bool with_partners) {
  size = new_ids.size();
  n_pairs = 0;
  rungs = ladder.size();
  is_tempered = rungs > 1 || ladder[0] != 1;
  drops_met_pairs = false;
  wants_fields = has_fields = true;
  const size_t room = with_partners ? 2 * size : size;
  make_room(room);
  n_tags = room * rungs;
  std::iota(tags.begin(), tags.begin() + static_cast<std::ptrdiff_t>(n_tags), 0);
  for (size_t first = 0; first < room; first += size) std::ranges::copy(new_ids, &ids[first]);
  clamps.clear();
  own_bases.clear();
  betas.resize(n_tags);
  std::ranges::fill(betas, ladder[0]);
  for (size_t rung = 0, step = rungs; rung < step; ++rung) {
    const Stream of_rung = stream.child(rung);
    Stream* next = &streams[rung];
    for (size_t i = 0; i < new_ids.size(); ++i) next[i * step] = of_rung.child(new_ids[i]);
    for (size_t row = rung; rung > 0 && row < n_tags; row += step) betas[row] = ladder[rung];
  }
}

void Chains::take(const Chains& source, std::span<const size_t> order, size_t pairs) {
  size = order.size();
  n_pairs = pairs;
  rungs = source.rungs;
  is_tempered = source.is_tempered;
  scans = source.scans;
  has_fields = source.has_fields;
  n_tags = source.n_tags;
  make_room(size);
  rows.gather(0, source.rows, order, rungs);
  gather(streams.data(), source.streams.data(), rungs, order);
  gather(tags.data(), source.tags.data(), rungs, order);
  gather(ids.data(), source.ids.data(), 1, order);
  betas.assign(source.betas.data(), source.betas.data() + n_rows());
  clamps.resize(source.clamps.empty() ? 0 : size);
  if (!clamps.empty()) gather(clamps.data(), source.clamps.data(), 1, order);
  own_bases.resize(source.own_bases.empty() ? 0 : n_rows());
  if (!own_bases.empty()) gather(own_bases.data(), source.own_bases.data(), rungs, order);
  is_spent.assign(n_pairs, 0);
}

}  // namespace tauboltz
