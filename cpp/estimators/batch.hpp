// The rows of one update, of which this rank holds a consecutive part.
#pragma once

#include "mcmc/population.hpp"
#include "models/table.hpp"

namespace tauboltz {

// Its population is this rank's rows, numbered by position. Their gaps are filled in, and the
// chains that sum those out start and end there.
struct Batch : Population {
  std::span<const float> weights;  // Of every position in the batch, on every rank.
  double mass = 0;                 // Their sum, by which the model term is weighted too.
  std::vector<size_t> incomplete;  // The positions of this rank's rows that have gaps.
  std::vector<Emitted> complete;   // The others, with their weights.
  ConstReals values;               // This rank's rows as given, if any has gaps.

  void load(const Model& model, const Table& table, size_t first_row, size_t count, Stream stream);
  // The fields wait until they are needed, so that rows which join the batch share its product.
  void need_fields(const Model& model, Team& team);
  bool can_be_joined(const Model& model) const {
    return !has_fields_ && rows.visible.coding() == model.visible().coding;
  }
  const float* observed(size_t position) const { return values[position - first]; }

  // Makes the job run this rank's share of `n_chains` chains that start from rows chosen by weight.
  void start_chains(Job& job, size_t n_chains, const Model& model, Team& team);

 private:
  std::vector<size_t> start_rows_;
  bool has_fields_ = false;
};

}  // namespace tauboltz
