// Maximal coupling by rejection, with residuals drawn from common random numbers so that chains
// which do not meet stay close.
#include <array>
#include <cmath>
#include <span>

#include "units/units.hpp"

namespace tauboltz {
namespace {

void draw_pair(const Units& units, ConstReals fields, Stream& stream, States& out, size_t x,
               size_t y) {
  units.draw(fields.slice(0, 1), &stream, out, x);
  if (std::memcmp(fields[0], fields[1], fields.width * sizeof(float)) == 0) {
    out.copy(y, out, x);
    return;
  }
  std::array<double, 2> log_partitions{};
  units.log_partition(fields, log_partitions.data());
  const std::array<size_t, 2> rows{x, y};
  // False for NaN, so that the loop below ends whatever the fields are.
  constexpr double shared = simd::common_share;
  const auto is_common = [&](size_t side, double uniform) {
    const double log_ratio = dot(out, rows[side], fields[1 - side], fields[side]) +
                             log_partitions[side] - log_partitions[1 - side];
    return uniform < shared && (log_ratio >= 0 || uniform < shared * std::exp(log_ratio));
  };
  if (is_common(0, stream.uniform())) {
    out.copy(y, out, x);
    return;
  }
  for (std::array open{true, true}; open[0] || open[1];) {
    const Stream common{stream.next()};
    const double uniform = stream.uniform();
    for (size_t side = 0; side < 2; ++side) {
      if (!open[side]) continue;
      Stream numbers = common;
      units.draw(fields.slice(side, 1), &numbers, out, rows[side]);
      open[side] = is_common(side, uniform);
    }
  }
}

}  // namespace

void Units::draw_coupled(const simd::Pairs& pairs, States& out) const {
  for (const size_t row : std::span(pairs.firsts, pairs.count)) {
    const ConstReals both{pairs.fields[row], pairs.gap * pairs.fields.stride, 2, width};
    draw_pair(*this, both, pairs.streams[row], out, row, row + pairs.gap);
  }
}

}  // namespace tauboltz
