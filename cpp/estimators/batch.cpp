// Loads a batch, and starts chains from its rows.
#include "estimators/batch.hpp"

#include <numeric>

namespace tauboltz {

void Batch::load(const Model& model, const Table& table, size_t first_row, size_t count,
                 Stream stream, Team& team) {
  mass = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (rows.fields.width() == 0 || rows.visible.coding() != table.coding(model)) {
    rows = model.make_rows(table.coding(model));
  }
  table.load(model, first_row, count, rows, stream, first, team);
  incomplete.clear();
  complete.clear();
  if (table.has_gaps) values = table.values.slice(first_row, count);
  for (size_t row = 0; row < count; ++row) {
    if (!table.has_gap(first_row + row)) {
      complete.push_back({first + row, row, weights[first + row]});
    } else if (weights[first + row] > 0) {
      incomplete.push_back(first + row);
    }
  }
}

// Systematic resampling: with equal weights and as many chains as rows, each row starts one chain.
void Batch::start_chains(Job& job, size_t n_chains, const Model& model) {
  Stream stream = job.stream.child(Purpose::start);
  const double offset = stream.uniform(), spacing = mass / static_cast<double>(n_chains);
  start_rows_.resize(n_chains);
  size_t position = 0;
  double passed = weights[0];
  for (size_t id = 0; id < n_chains; ++id) {
    const double point = (static_cast<double>(static_cast<std::int64_t>(id)) + offset) * spacing;
    while (passed < point && position + 1 < weights.size()) passed += weights[++position];
    start_rows_[id] = position;
  }
  const auto from = std::ranges::lower_bound(start_rows_, first);
  const auto to = std::ranges::lower_bound(start_rows_, first + rows.size());
  std::for_each(from, to, [first = first](size_t& row) { row -= first; });
  job.ids.resize(static_cast<size_t>(to - from));
  std::iota(job.ids.begin(), job.ids.end(), static_cast<size_t>(from - start_rows_.begin()));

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
