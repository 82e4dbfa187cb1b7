// Splits products so that each thread keeps its part of the weights in its own cache.
#include "models/products.hpp"

#include "simd/kernels.hpp"

namespace tauboltz {
namespace {

void run(const simd::Product& whole, Team& team) {
  const bool is_bits = whole.bits.data != nullptr;
  const size_t depth = is_bits ? whole.bits.width : whole.reals.width;
  const double nanoseconds = 0.006 * static_cast<double>(depth * whole.out.rows * whole.out.width);
  const size_t threads = team.useful_threads(nanoseconds);
  const size_t tiles = divide_up(whole.out.width, column_tile);
  if (threads == 1) return simd::kernels().multiply(whole);
  const size_t column_parts = std::min(threads, tiles), row_parts = threads / column_parts;
  // There are no more parts than threads, so each range is one part.
  team.split(column_parts * row_parts, nanoseconds, [&](size_t part, size_t /*next*/) {
    const size_t across = part % column_parts, down = part / column_parts;
    const size_t left = tiles * across / column_parts * column_tile;
    const size_t right =
        std::min(tiles * (across + 1) / column_parts * column_tile, whole.out.width);
    const size_t top = whole.out.rows * down / row_parts;
    const size_t rows = whole.out.rows * (down + 1) / row_parts - top;
    simd::Product product = whole;
    if (is_bits) {
      product.bits = whole.bits.slice(top, rows);
    } else {
      product.reals = whole.reals.slice(top, rows);
    }
    product.right += whole.right_transposed ? left * whole.right_stride : left;
    if (whole.start != nullptr) product.start += left;
    product.out = {whole.out[top] + left, whole.out.stride, rows, right - left};
    simd::kernels().multiply(product);
  });
}

}  // namespace

void multiply(const States& states, size_t first, Factor factor, const float* bias, Reals out,
              Team& team) {
  simd::Product product{.right = factor.data,
                        .right_stride = factor.stride,
                        .right_transposed = factor.transposed,
                        .start = bias,
                        .out = out};
  if (states.coding() == Coding::bits) {
    product.bits = states.bits(first, out.rows);
  } else {
    product.reals = states.reals(first, out.rows);
  }
  run(product, team);
}

void add_outer_products(Rows& rows, ConstReals right, Reals out, Team& team) {
  simd::Product product{.right = right.data, .right_stride = right.stride, .out = out};
  const States& states = rows.visible;
  if (states.coding() == Coding::bits) {
    if (rows.transposed.width() < right.rows) {
      rows.transposed = States(Coding::bits, states.width(), 2 * right.rows);
    }
    Bits transposed = rows.transposed.bits(0, states.width());
    transposed.width = right.rows;
    simd::kernels().transpose_bits(states.bits(0, right.rows), transposed);
    product.bits = transposed;
  } else {
    const ConstReals values = states.reals(0, right.rows);
    product.reals = {values.data, 1, values.width, values.rows};
    product.reals_step = values.stride;
  }
  run(product, team);
}

}  // namespace tauboltz
