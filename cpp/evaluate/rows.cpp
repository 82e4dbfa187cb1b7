// Evaluates rows of data block by block.
#include "evaluate/rows.hpp"

#include <stdexcept>

#include "evaluate/enumeration.hpp"

namespace tauboltz {
namespace {

// Calls body(rows, first) on blocks of the table, whose fields are computed.
template <class Body>
void for_blocks(const Model& model, const Table& table, double sweeps_a_row, Team& team,
                const Body& body) {
  const size_t block = model.traits().is_native ? 128 : 8192;
  const double nanoseconds =
      sweeps_a_row * model.traits().sweep_nanoseconds * static_cast<double>(table.size());
  team.split(table.size(), nanoseconds, [&](size_t first, size_t last) {
    Rows rows = model.make_rows(table.is_soft ? Coding::reals : model.visible().coding);
    for (; first < last; first += block) {
      team.poll();
      table.load(model, first, std::min(block, last - first), rows, {}, team);
      body(rows, first);
      team.count(rows.size());
    }
  });
}

}  // namespace

void log_weights(const Model& model, const Table& table, std::span<double> out, Team& team) {
  for_blocks(model, table, 0.5, team,
             [&](Rows& rows, size_t first) { model.log_weights(rows, rows.size(), &out[first]); });
}

void log_pseudo_likelihoods(const Model& model, const Table& table, std::span<double> out,
                            Team& team) {
  const Units& units = model.visible();
  if (units.n_states == 0) throw std::invalid_argument("the visible units must be discrete");
  const auto sites = static_cast<double>(units.sites);
  for_blocks(model, table, sites / 4, team, [&](Rows& rows, size_t first) {
    Rows variants = model.make_rows(rows.visible.coding());
    variants.resize(units.n_states);
    std::vector<double> weights(units.n_states), own(rows.size());
    model.log_weights(rows, rows.size(), own.data());
    for (size_t row = 0; row < rows.size(); ++row) {
      team.poll();
      out[first + row] = 0;
      for (size_t site = 0; site < units.sites; ++site) {
        const float value = units.get(rows.visible, row, site);
        size_t count = 0;
        for (size_t state = 0; state < units.n_states && count + 1 < units.n_states; ++state) {
          if (units.value_of_state(state) == value) continue;
          variants.copy(count, rows, row);
          model.change(variants, count++, site, units.value_of_state(state), team);
        }
        model.log_weights(variants, count, weights.data());
        weights[count] = own[row];
        out[first + row] += own[row] - log_sum_exp(weights);
      }
    }
  });
}

void hidden_means(const Rbm& model, const Table& table, Reals out, Team& team) {
  for_blocks(model, table, 0.5, team, [&](Rows& rows, size_t first) {
    const std::vector<float> ones(rows.size(), 1);
    model.hidden().mean(rows.fields.view(0, rows.size()), ones.data());
    for (size_t row = 0; row < rows.size(); ++row) {
      std::copy_n(rows.fields[row], out.width, out[first + row]);
    }
  });
}

}  // namespace tauboltz
