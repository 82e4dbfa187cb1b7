// A block of chains that move together, some of them coupled in pairs.
#pragma once

#include <span>
#include <vector>

#include "models/model.hpp"

namespace tauboltz {

// A chain is `rungs` consecutive rows, coldest first. Chains 2p and 2p + 1 are the leading and the
// lagging chain of pair p; single chains follow the pairs. A pair draws every random number from
// the streams of its leading chain. The pairs are in the order of their ids, and so are the
// singles.
struct Chains {
  explicit Chains(const Model& model) : rows(model.make_rows()), common_base(model.base.data()) {}

  Rows rows;
  const float* common_base;
  std::vector<const float*> own_bases;  // One a row, or empty.
  size_t size = 0, n_pairs = 0, rungs = 1;
  bool is_tempered = false;     // If not, every beta is 1.
  bool scans = false;           // Whether each sweep includes the model's scan, if it has one.
  std::vector<Stream> streams;  // One a row.
  std::vector<float> betas;     // One a row.
  std::vector<size_t> tags;     // One a row, below `n_tags`. It follows the state as it moves.
  size_t n_tags = 0;
  std::vector<size_t> ids;           // One a chain: whatever the caller numbers chains by.
  std::vector<const float*> clamps;  // One a chain, or empty. NaN marks a free site.
  // If the fields are not wanted after this sweep, a kernel may leave them for its next one.
  bool wants_fields = true, has_fields = true;
  // Whether a pair is of no more use once it meets. If so, a kernel may mark a pair that is sure to
  // meet in this sweep as spent, and leave its rows unfinished.
  bool drops_met_pairs = false;
  std::vector<std::uint8_t> is_spent;  // One a pair.

  size_t n_rows() const { return size * rungs; }
  size_t n_paired_rows() const { return 2 * n_pairs * rungs; }
  bool lags(size_t row) const { return row < n_paired_rows() && row / rungs % 2 == 1; }
  Bases bases() const { return {common_base, own_bases.empty() ? nullptr : own_bases.data()}; }
  const float* clamp(size_t row) const { return clamps.empty() ? nullptr : clamps[row / rungs]; }

  bool has_met(size_t pair) const {
    return is_spent[pair] != 0 ||
           rows.visible.equal(2 * pair * rungs, (2 * pair + 1) * rungs, rungs);
  }

  // Single chains with these ids, whose states are not set. If partners are asked for, that of
  // chain i waits as chain size + i.
  void reset(std::span<const size_t> new_ids, std::span<const float> ladder, Stream stream,
             bool with_partners);
  // Becomes these chains of the source, of which the first 2 `pairs` are paired.
  void take(const Chains& source, std::span<const size_t> order, size_t pairs);

 private:
  void make_room(size_t n_chains);
};

}  // namespace tauboltz
