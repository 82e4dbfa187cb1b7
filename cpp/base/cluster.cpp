// Passes doubles between ranks that can only add floats.
#include "base/cluster.hpp"

#include <bit>
#include <vector>

namespace tauboltz {

// Sixteen bits are a whole number that a float holds, and that adding zeros leaves as it is.
void Cluster::share(std::span<double> values) const {
  if (size == 1) return;
  constexpr size_t n_parts = 4, part_bits = 16;
  std::vector<float> parts(n_parts * values.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    if (!owns(i / n_parts)) continue;
    const auto bits = std::bit_cast<std::uint64_t>(values[i / n_parts]);
    parts[i] = static_cast<std::uint16_t>(bits >> (i % n_parts * part_bits));
  }
  allreduce(parts);
  for (size_t i = 0; i < values.size(); ++i) {
    std::uint64_t bits = 0;
    for (size_t part = 0; part < n_parts; ++part) {
      bits |= static_cast<std::uint64_t>(parts[n_parts * i + part]) << (part * part_bits);
    }
    values[i] = std::bit_cast<double>(bits);
  }
}

}  // namespace tauboltz
