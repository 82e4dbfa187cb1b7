// Conversions between rows of data and states.
#include "models/table.hpp"

#include <cmath>
#include <stdexcept>

namespace tauboltz {

bool Table::has_gap(size_t row) const {
  return has_gaps && std::any_of(values[row], values[row] + values.width,
                                 [](float value) { return std::isnan(value); });
}

void Table::check(const Model& model) const {
  const Units& units = model.visible();
  const bool is_binary = units.is_binary();
  const bool fits = packed.data != nullptr ? is_binary && !is_soft && !has_gaps &&
                                                 packed.stride == divide_up(units.width, 8)
                                           : values.width == units.sites;
  if (!fits || (is_soft && !is_binary)) {
    throw std::invalid_argument("the rows do not fit the model's visible units");
  }
}

void Table::read(const Model& model, size_t from, States& states, size_t to, Stream stream) const {
  if (packed.data != nullptr) {
    std::uint8_t* bytes = states.bytes(to);
    std::memcpy(bytes, packed[from], packed.stride);
    bytes[packed.stride - 1] &= 0xFFU >> (8 * packed.stride - states.width());
    return;
  }
  const bool gap = has_gap(from);
  if (is_soft && states.coding() == Coding::bits) {
    draw_bits(values[from], states, to, stream);
  } else if (gap && !is_soft) {
    model.draw_base(states, to, stream);
    model.visible().overwrite(states, to, values[from]);
  } else if (states.coding() == Coding::reals) {
    std::copy_n(values[from], values.width, states.values(to));
  } else {
    model.visible().encode(states, to, values[from]);
  }
}

void Table::load(const Model& model, size_t first, size_t count, Rows& rows, Stream stream,
                 Team& team) const {
  rows.resize(count);
  for (size_t row = 0; row < count; ++row)
    read(model, first + row, rows.visible, row, stream.child(row));
  if (count > 0) model.compute_fields(rows, 0, count, team);
}

void draw_bits(const float* probabilities, States& states, size_t to, Stream stream) {
  for (size_t first = 0; first < states.width(); first += 8) {
    unsigned byte = 0;
    for (size_t i = first; i < std::min(first + 8, states.width()); ++i) {
      byte |= (stream.uniform() < probabilities[i] ? 1U : 0U) << (i - first);
    }
    states.bytes(to)[first / 8] = static_cast<std::uint8_t>(byte);
  }
}

void decode(const Units& units, const States& states, size_t row, float* values) {
  for (size_t site = 0; site < units.sites; ++site) values[site] = units.get(states, row, site);
}

}  // namespace tauboltz
