// Loads a batch, and starts chains from its rows.
#include "estimators/batch.hpp"

#include <cmath>
#include <numeric>

namespace tauboltz {

void Batch::load(const Model& model, const Table& table, size_t first_row, size_t count,
                 Stream stream) {
  mass = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (rows.fields.width() == 0 || rows.visible.coding() != table.coding(model)) {
    rows = model.make_rows(table.coding(model));
  }
  rows.resize(count);
  has_fields_ = false;
  incomplete.clear();
  complete.clear();
  if (table.has_gaps) values = table.values.slice(first_row, count);
  for (size_t row = 0; row < count; ++row) {
    table.read(model, first_row + row, rows.visible, row, stream.child(first + row));
    if (!table.has_gap(first_row + row)) {
      complete.push_back({first + row, row, weights[first + row]});
    } else if (weights[first + row] > 0) {
      incomplete.push_back(first + row);
    }
  }
}

void Batch::need_fields(const Model& model, Team& team) {
  if (!has_fields_ && rows.size() > 0) model.compute_fields(rows, 0, rows.size(), team);
  has_fields_ = true;
}

// Systematic resampling: with equal weights and as many chains as rows, each row starts one chain.
void Batch::start_chains(Job& job, size_t n_chains, const Model& model, Team& team) {
  need_fields(model, team);
  Stream stream = job.stream.child(Purpose::start);
  const double offset = stream.uniform(), spacing = mass / static_cast<double>(n_chains);
  start_rows_.resize(n_chains);
  // Chain i starts from the position whose weight covers the point (i + offset) x spacing.
  size_t id = 0, first_id = 0, last_id = 0;
  double passed = 0;
  for (size_t position = 0; position < weights.size(); ++position) {
    passed += weights[position];
    const double covered = position + 1 < weights.size() ? passed / spacing - offset + 1 : INFINITY;
    const size_t next =
        covered < static_cast<double>(n_chains) ? static_cast<size_t>(covered) : n_chains;
    std::fill(start_rows_.data() + id, start_rows_.data() + next, position - first);
    id = next;
    if (position < first) first_id = id;
    if (position < first + rows.size()) last_id = id;
  }
  job.ids.resize(last_id - first_id);
  std::iota(job.ids.begin(), job.ids.end(), first_id);

  const size_t rungs = job.plan.ladder.size();
  const bool is_native = rows.visible.coding() == model.visible().coding;
  job.start_sets_fields = is_native;
  if (is_native && rungs == 1) {
    job.start = [this](std::span<const size_t> ids, Rows& chains, size_t row) {
      chains.gather(row, rows, std::span(start_rows_).subspan(ids[0], ids.size()));
    };
    return;
  }
  job.start = job.one_by_one([this, stream, rungs, is_native](size_t id, Rows& chains, size_t row) {
    if (is_native) {
      chains.copy(row, rows, start_rows_[id]);
    } else {
      draw_bits(rows.visible.values(start_rows_[id]), chains.visible, row, stream.child(id));
    }
    for (size_t rung = 1; rung < rungs; ++rung) chains.copy(row + rung, chains, row);
  });
}

}  // namespace tauboltz
