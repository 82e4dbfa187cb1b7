// Likelihoods, samples and meeting times.
#include "bindings/common.hpp"
#include "estimators/tuner.hpp"
#include "evaluate/enumeration.hpp"
#include "evaluate/rows.hpp"
#include "evaluate/sampling.hpp"

namespace tauboltz::bindings {
namespace {

template <auto evaluate>
Array<double> for_each_row(const Model& model, const OwnedTable& table, const Call& call) {
  table.check(model);
  std::vector<double> out(table.size());
  call.run([&](Team& team) { evaluate(model, table, out, team); });
  return array_of(out);
}

Array<float> means(const Rbm& model, const OwnedTable& table, const Call& call) {
  table.check(model);
  const Output out(table.size(), model.hidden().width);
  call.run([&](Team& team) { hidden_means(model, table, out.view, team); });
  return out.array;
}

double exact_log_partition(const Model& model, const Clamps& clamp, const Call& call) {
  const auto* rbm = dynamic_cast<const Rbm*>(&model);
  if (rbm != nullptr && rbm->is_gaussian() && !clamp) {
    return call.cluster.rank == 0 ? rbm->gaussian_log_partition() : -INFINITY;
  }
  const Enumeration states(model, checked(clamp, model, 1).data);
  return call.run([&](Team& team) { return states.log_partition(call.cluster, team); });
}

Array<float> exact_sample(const Model& model, size_t count, const Clamps& clamp, const Call& call) {
  const Enumeration states(model, checked(clamp, model, 1).data);
  const Output out(count, model.visible().sites);
  call.run([&](Team& team) { states.sample(out.view, call.stream, team); });
  return out.array;
}

void calibrate_to(Model& model, const OwnedTable& table, const Call& call) {
  call.run([&](Team& team) {
    Rows anchors = load_rows(model, table, call, team);
    calibrate(model, anchors, call.stream, team);
  });
}

void calibrate_to_fields(Model& model, const Array<float>& fields, const Call& call) {
  call.run([&](Team& team) { calibrate(model, span_of(fields), call.stream, team); });
}

Tuner tune(Model& model, const OwnedTable& table, UnbiasedSettings settings, bool may_give_up,
           const Call& call) {
  settings.may_give_up = may_give_up;
  Tuner tuner(std::move(settings));
  call.run([&](Team& team) {
    Driver driver(model);
    double sweeps = 0;
    const Rows anchors = load_rows(model, table, call, team);
    tuner.refresh({model, anchors, call.stream, team, call.cluster, driver, sweeps});
  });
  return tuner;
}

// Runs work(team, emit) so that the Python function, unless it is None, gets what is emitted.
template <class Work>
void collecting(const Model& model, const py::object& collect, const Call& call, const Work& work) {
  Collector collector(model.visible(), [&](const WeightedStates& states) {
    const py::gil_scoped_acquire acquired;
    collect(array_of(states.chains), array_of(states.weights),
            array_of(states.values).reshape({states.chains.size(), model.visible().sites}));
  });
  Job::Emit emit;
  if (!collect.is_none()) emit = std::bind_front(&Collector::add, &collector);
  call.run([&](Team& team) {
    work(team, emit);
    collector.finish();
  });
}

Array<float> run_chains(Model& model, const Plan& plan, const OwnedTable& starts,
                        const Clamps& clamps, const py::object& collect, const Call& call) {
  starts.check(model);
  std::vector<float> times(starts.size());
  const ConstReals fixed = checked(clamps, model, starts.size());
  collecting(model, collect, call, [&](Team& team, const Job::Emit& emit) {
    Sampling{plan, starts, fixed, emit, times}.run(model, call.stream, call.cluster, team);
  });
  return array_of(times);
}

// The tuner is this model's, and its settings have the number of pairs.
Array<float> run_rounds(Model& model, const Tuner& tuner, const py::function& collect,
                        const Call& call) {
  if (tuner.rounds().is_outdated(model)) throw std::invalid_argument("tuned for another model");
  Meetings meetings;
  collecting(model, collect, call, [&](Team& team, const Job::Emit& emit) {
    Driver driver(model);
    size_t steps = 0;
    const auto [n_pairs, plan] = tuner.rounds().plan(tuner.settings(), 1);
    meetings = couple_rounds({model, call.cluster, team, driver, steps}, tuner.rounds().strata(),
                             plan, n_pairs, call.stream, emit);
  });
  return array_of(meetings.times);
}

// For tests: pairs of draws of one layer under two rows of fields, as rows 2 i and 2 i + 1.
Array<float> couple(const std::string& kind, size_t sites, size_t n_states,
                    const Array<float>& fields, size_t count, const Call& call) {
  const std::unique_ptr<Units> units = make_units(kind, sites, n_states);
  const ConstReals given = view_of(fields);
  if (given.rows != 2 || given.width != units->width) throw std::invalid_argument("wrong fields");
  Matrix all(2 * count, units->width);
  std::vector<Stream> streams(all.rows());
  std::vector<size_t> firsts;
  for (size_t row = 0; row < all.rows(); ++row) {
    std::copy_n(given[row % 2], given.width, all[row]);
    streams[row] = call.stream.child(row);
    if (row % 2 == 0) firsts.push_back(row);
  }
  States drawn(units->coding, all.rows(), units->width);
  units->draw_coupled({all.view(0, all.rows()), firsts.data(), count, 1, streams.data()}, drawn);
  const Output out(all.rows(), sites);
  for (size_t row = 0; row < all.rows(); ++row) decode(*units, drawn, row, out.view[row]);
  return out.array;
}

}  // namespace

void bind_evaluation(py::module_& module) {
  py::class_<Plan>(module, "Plan")
      .def(py::init<std::vector<float>, size_t, size_t, size_t, size_t, size_t, bool>(),
           "ladder"_a = std::vector{1.0F}, "lag"_a = never, "burn_in"_a = 0, "length"_a = 0,
           "max_steps"_a = never, "first_round"_a = 0, "scans"_a = false)
      .def("sweeps_per_step", &Plan::sweeps_per_step)
      .def("correction_weight", &Plan::correction_weight)
      .def_readonly("scans", &Plan::scans)
      .def_readonly("ladder", &Plan::ladder)
      .def_readonly("lag", &Plan::lag)
      .def_readonly("burn_in", &Plan::burn_in)
      .def_readonly("length", &Plan::length)
      .def_readonly("max_steps", &Plan::max_steps);
  module.def("log_weights", &for_each_row<log_weights>);
  module.def("log_pseudo_likelihoods", &for_each_row<log_pseudo_likelihoods>);
  module.def("hidden_means", &means);
  module.def("exact_log_partition", &exact_log_partition);
  module.def("exact_sample", &exact_sample);
  module.def("base_log_partition", [](const Model& model, const Clamps& clamp) {
    return model.path().log_partition(model.base.data(), checked(clamp, model, 1).data);
  });
  module.def("calibrate", &calibrate_to);
  module.def("calibrate_to_fields", &calibrate_to_fields);
  py::class_<Tuner>(module, "Tuner")
      .def("source", [](const Tuner& self) { return static_cast<int>(self.source()); })
      .def("plan", [](const Tuner& self) { return self.sweeps().plan(); })
      .def("planned_sweeps", &Tuner::planned_sweeps);
  module.def("tune", &tune);
  module.def("couple", &couple);
  module.def("run_chains", &run_chains);
  module.def("run_rounds", &run_rounds);
}

}  // namespace tauboltz::bindings
