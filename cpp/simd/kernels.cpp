// Compiled once for each instruction set, with TAUBOLTZ_TABLE as the name of its table.
#include "simd/adam.hpp"
#include "simd/continuous.hpp"
#include "simd/coupling.hpp"
#include "simd/flips.hpp"
#include "simd/grid.hpp"
#include "simd/potts.hpp"
#include "simd/products.hpp"
#include "simd/screening.hpp"
#include "simd/transposes.hpp"

#define TAUBOLTZ_QUOTE(name) #name
#define TAUBOLTZ_NAME(name) TAUBOLTZ_QUOTE(name)

namespace tauboltz::simd {

extern const Kernels TAUBOLTZ_TABLE;
const Kernels TAUBOLTZ_TABLE{
    .name = TAUBOLTZ_NAME(TAUBOLTZ_TABLE),
    .multiply = multiply,
    .transpose_bits = transpose_bits,
    .transpose_reals = transpose_reals,
    .count_flips = count_flips,
    .apply_flips = apply_flips,
    .add_magnitudes = add_magnitudes,
    .round_to_grid = round_to_grid,
    .coarsen = coarsen,
    .screened_draw = screened_draw,
    .temper = temper,
    .add_scaled = add_scaled,
    .dot_bits = dot_bits,
    .dot_reals = dot_reals,
    .dot_rows = dot_rows,
    .sum_bits = sum_bits,
    .sum_reals = sum_reals,
    .adam = adam,
    .binary_draw = draw_two_states,
    .binary_couple = couple_two_states,
    .binary_mean = binary_mean,
    .binary_log_partition = binary_log_partition,
    .binary_log_partition_gain = binary_log_partition_gain,
    .spin_draw = draw_two_states,
    .spin_couple = couple_two_states,
    .spin_mean = spin_mean,
    .spin_log_partition = spin_log_partition,
    .potts_draw = potts_draw,
    .potts_mean = potts_mean,
    .potts_log_partition = potts_log_partition,
    .gaussian_draw = gaussian_draw,
    .sum_squares = sum_squares,
    .relu_draw = relu_draw,
    .relu_mean = relu_mean,
    .relu_log_partition = relu_log_partition,
};

}  // namespace tauboltz::simd
