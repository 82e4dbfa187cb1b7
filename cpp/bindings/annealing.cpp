// Annealing, from one base and from strata.
#include <cmath>

#include "bindings/common.hpp"
#include "evaluate/clusters.hpp"
#include "evaluate/enumeration.hpp"
#include "evaluate/scouts.hpp"
#include "evaluate/strata.hpp"
#include "models/rbm.hpp"

namespace tauboltz::bindings {
namespace {

// A model's strata, and the steps that their chains have made.
struct OwnedStrata {
  std::shared_ptr<Model> model;
  Strata strata;
  size_t steps = 0;

  template <class Work>
  auto run(const Call& call, const Work& work) {
    return call.run([&](Team& team) {
      Driver driver(*model);
      return work(Annealer{*model, call.cluster, team, driver, steps});
    });
  }
};

void check_sizes(size_t n_chains, size_t n_steps) {
  if (n_steps == 0 || std::max(n_chains, n_steps) > size_t{1} << 31U) {
    throw std::invalid_argument("impossible number of chains or steps");
  }
}

Array<float> values_of(const Model& model, const Population& chains) {
  const Output out(chains.size(), model.visible().sites);
  for (size_t id = 0; id < chains.size(); ++id) {
    decode(model.visible(), chains.rows.visible, id, out.view[id]);
  }
  return out.array;
}

py::tuple anneal(Model& model, const Array<float>& betas, size_t count, const Clamps& clamps,
                 const Call& call) {
  if (betas.size() == 0) throw std::invalid_argument("annealing needs betas");
  const ConstReals fixed = checked(clamps, model, count);
  const Population ends = call.run([&](Team& team) {
    Driver driver(model);
    size_t steps = 0;
    const Annealer annealer{model, call.cluster, team, driver, steps};
    const Matrix base = own_base(model);
    Population chains = annealer.begin(base, std::vector<size_t>(count), call.stream);
    annealer.anneal(chains, base, span_of(betas), call.stream, fixed);
    chains.share(model.visible(), call.cluster);
    return chains;
  });
  return py::make_tuple(array_of(ends.log_weights), values_of(model, ends));
}

void search(OwnedStrata& self, const OwnedTable* anchors, const Effort& effort, const Call& call) {
  self.run(call, [&](const Annealer& annealer) {
    Rows rows = anchors != nullptr ? load_rows(*self.model, *anchors, call, annealer.team)
                                   : self.model->make_rows();
    self.strata.search(annealer, std::move(rows), effort, call.stream);
  });
}

py::tuple draw(OwnedStrata& self, size_t n_chains, size_t n_steps, const Call& call) {
  check_sizes(n_chains, n_steps);
  const Population chains = self.run(call, [&](const Annealer& annealer) {
    return self.strata.draw(annealer, n_chains, n_steps, call.stream);
  });
  const std::vector<std::int64_t> strata(chains.strata.begin(), chains.strata.end());
  return py::make_tuple(array_of(chains.log_weights), array_of(strata),
                        values_of(*self.model, chains));
}

Array<double> reverse(OwnedStrata& self, const OwnedTable& starts,
                      const std::vector<size_t>& strata, size_t n_steps, const Call& call) {
  check_sizes(starts.size(), n_steps);
  if (strata.empty() || strata.size() != starts.size() ||
      std::ranges::max(strata) >= self.strata.size()) {
    throw std::invalid_argument("each start needs its stratum");
  }
  return array_of(self.run(call, [&](const Annealer& annealer) {
    Population chains{.rows = load_rows(*self.model, starts, call, annealer.team),
                      .strata = strata};
    self.strata.reverse(annealer, chains, n_steps, call.stream);
    return chains.log_weights;
  }));
}

Array<float> advance(OwnedStrata& self, const OwnedTable& starts, size_t n_steps,
                     const Call& call) {
  return values_of(*self.model, self.run(call, [&](const Annealer& annealer) {
    Population chains{.rows = load_rows(*self.model, starts, call, annealer.team)};
    annealer.advance(chains, n_steps, call.stream);
    chains.share(self.model->visible(), call.cluster);
    return chains;
  }));
}

// The visible means of each cluster of the rows.
Array<float> cluster_means(const Model& model, const OwnedTable& table, size_t most,
                           const Call& call) {
  if (most == 0 || most > 1024 || !model.traits().is_native) {
    throw std::invalid_argument("impossible clusters");
  }
  const Clusters clusters = call.run([&](Team& team) {
    Rows rows = load_rows(model, table, call, team);
    const std::vector<double> weights(rows.size(), 1);
    return Clusters(model, profile(model, rows), weights, most, call.stream, team);
  });
  const Output out(clusters.means.rows(), model.visible().width);
  for (size_t i = 0; i < out.view.rows; ++i) {
    std::copy_n(clusters.means[i], out.view.width, out.view[i]);
  }
  return out.array;
}

// Of the visible units and then the hidden ones, given each row.
Array<float> unit_means(const Model& model, const OwnedTable& table, const Call& call) {
  const Profiles profiles = call.run([&](Team& team) {
    Rows rows = load_rows(model, table, call, team);
    return profile(model, rows);
  });
  const auto* rbm = dynamic_cast<const Rbm*>(&model);
  const size_t width = model.visible().width, n_hidden = rbm != nullptr ? rbm->hidden().width : 0;
  const Output out(table.size(), width + n_hidden);
  for (size_t row = 0; row < table.size(); ++row) {
    std::copy_n(profiles.means.values(row), width, out.view[row]);
    std::copy_n(profiles.means.values(row) + spaced(width), n_hidden, out.view[row] + width);
  }
  return out.array;
}

// The log of an unbiased estimate of Z from a few scouts. It is often low, but it is x nats high
// with a chance of at most exp(-x).
double bound_log_partition(Model& model, const OwnedTable& table, size_t n_scouts, size_t n_steps,
                           const Call& call) {
  check_sizes(n_scouts, n_steps);
  if (n_scouts < 4 || !model.traits().is_native) throw std::invalid_argument("impossible scouts");
  return call.run([&](Team& team) {
    Driver driver(model);
    size_t steps = 0;
    const Annealer annealer{model, call.cluster, team, driver, steps};
    const Rows anchors = load_rows(model, table, call, team);
    Population scouts = place_scouts(model, anchors, n_scouts, call.stream.child(0), team);
    annealer.advance(scouts, n_steps, call.stream.child(1));
    const Profiles modes = linger(annealer, scouts, 1, call.stream.child(2));
    return log_sum_exp(weigh_modes(annealer, modes, n_steps, call.stream.child(3))) -
           std::log(n_scouts);
  });
}

// Rows of independent sites, from each row of means in turn.
Array<float> draw_around(const Model& model, const Array<float>& means, size_t count,
                         const Call& call) {
  const Units& units = model.visible();
  const ConstReals given = view_of(means);
  if (given.rows == 0 || given.width != units.width) throw std::invalid_argument("wrong means");
  Matrix fields(given.rows, units.width);
  for (size_t i = 0; i < given.rows; ++i) units.fields_for_means(given[i], count, fields[i]);
  Population drawn{.rows = model.make_rows()};
  drawn.rows.resize(count);
  Stream stream = call.stream;
  for (size_t row = 0; row < count; ++row) {
    units.draw(fields.view(row % given.rows, 1), &stream, drawn.rows.visible, row);
  }
  return values_of(model, drawn);
}

}  // namespace

void bind_annealing(py::module_& module) {
  module.def("anneal", &anneal);
  module.def("cluster_means", &cluster_means);
  module.def("unit_means", &unit_means);
  module.def("bound_log_partition", &bound_log_partition);
  module.def("draw_around", &draw_around);
  py::class_<Effort>(module, "Effort")
      .def(py::init([](const Model& model, double steps, size_t most_pilot_steps, bool evenly) {
        if (!(steps >= 0) || most_pilot_steps == 0)
          throw std::invalid_argument("impossible effort");
        Effort effort(model, steps);
        effort.pilot_steps = std::min(effort.pilot_steps, most_pilot_steps);
        effort.evenly = evenly;
        return effort;
      }));
  py::class_<OwnedStrata>(module, "Strata")
      .def(py::init([](const std::shared_ptr<Model>& model) {
             return OwnedStrata{model, Strata(*model)};
           }),
           "model"_a.none(false))
      .def_readonly("steps", &OwnedStrata::steps)
      .def("__len__", [](const OwnedStrata& self) { return self.strata.size(); })
      .def("search", &search)
      .def("tune",
           [](OwnedStrata& self, const Effort& effort, const Call& call) {
             self.run(call, [&](const Annealer& annealer) {
               self.strata.tune(annealer, effort, call.stream);
             });
           })
      .def("steps_for",
           [](const OwnedStrata& self, double variance) { return self.strata.steps_for(variance); })
      .def("draw", &draw)
      .def("reverse", &reverse)
      .def("advance", &advance);
}

}  // namespace tauboltz::bindings
