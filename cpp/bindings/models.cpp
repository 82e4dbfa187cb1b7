// Models, and their parameters as arrays.
#include "bindings/common.hpp"
#include "mcmc/adaptation.hpp"
#include "models/boltzmann.hpp"
#include "models/energy.hpp"
#include "models/rbm.hpp"

namespace tauboltz::bindings {
namespace {

Array<float> copy_of(std::span<const float> values) {
  return Array<float>(static_cast<py::ssize_t>(values.size()), values.data());
}

Array<float> copy_of(ConstReals rows) {
  const Output out(rows.rows, rows.width);
  for (size_t row = 0; row < rows.rows; ++row) std::copy_n(rows[row], rows.width, out.view[row]);
  return out.array;
}

Array<double> sized(const py::object& result, size_t size) {
  const Array<double> array(result);
  if (span_of(array).size() != size) throw std::invalid_argument("a result has the wrong size");
  return array;
}

EnergyModel::Functions wrap(const py::function& evaluate, const py::function& differentiate) {
  return {[evaluate](std::span<const float> parameters, ConstReals states, double* energies,
                     Reals gradients) {
            const py::gil_scoped_acquire acquired;
            const py::tuple results = evaluate(copy_of(parameters), copy_of(states));
            std::copy_n(sized(results[0], states.rows).data(), states.rows, energies);
            if (gradients.width == 0) return;
            const Array<double> slopes = sized(results[1], states.rows * gradients.width);
            for (size_t row = 0; row < states.rows; ++row) {
              std::copy_n(slopes.data() + row * gradients.width, gradients.width, gradients[row]);
            }
          },
          [differentiate](std::span<const float> parameters, ConstReals states,
                          const float* weights, float* total) {
            const py::gil_scoped_acquire acquired;
            const Array<double> sum = sized(differentiate(copy_of(parameters), copy_of(states),
                                                          copy_of(std::span(weights, states.rows))),
                                            parameters.size());
            for (const double value : span_of(sum)) *total++ -= static_cast<float>(value);
          }};
}

}  // namespace

py::dict views_of_blocks(const Model& model, const float* data, const py::handle& owner) {
  py::dict views;
  for (const Model::Block& block : model.blocks()) {
    std::vector shape{block.width}, strides{sizeof(float)};
    if (block.rows != 0) {
      shape.insert(shape.begin(), block.rows);
      strides.insert(strides.begin(), block.stride * sizeof(float));
    }
    views[block.name.c_str()] = py::array_t<float>(shape, strides, data + block.offset, owner);
  }
  return views;
}

void bind_models(py::module_& module) {
  py::class_<Model, std::shared_ptr<Model>>(module, "Model")
      .def("blocks",
           [](const py::object& self) {
             const auto& model = self.cast<const Model&>();
             return views_of_blocks(model, model.parameters.data(), self);
           })
      .def("n_sites", [](const Model& model) { return model.visible().sites; })
      .def("prepare", &Model::prepare)
      .def("is_normalisable", &Model::is_normalisable)
      .def("cheap_scan_sweeps",
           [](const Model& model) {
             return model.traits().has_cheap_scan() ? model.traits().scan_sweeps : 0;
           })
      .def("annealing_cost", [](const Model& model) { return model.traits().annealing_cost; })
      .def("is_native", [](const Model& model) { return model.traits().is_native; })
      .def("sweep_work", [](const Model& model) { return model.traits().sweep_work; });

  py::class_<Rbm, Model, std::shared_ptr<Rbm>>(module, "Rbm")
      .def(py::init([](const std::string& visible, size_t n_visible, size_t n_states,
                       const std::string& hidden, size_t n_hidden) {
        return std::make_shared<Rbm>(Rbm::Layer{visible, n_visible, n_states},
                                     Rbm::Layer{hidden, n_hidden, 0});
      }));

  py::class_<Boltzmann, Model, std::shared_ptr<Boltzmann>>(module, "Boltzmann")
      .def(py::init<const std::string&, size_t>());

  py::class_<EnergyModel, Model, std::shared_ptr<EnergyModel>>(module, "EnergyModel")
      .def(py::init([](const Array<float>& means, const Array<float>& deviations,
                       size_t n_parameters, bool has_gradient, const py::function& evaluate,
                       const py::function& differentiate) {
        return std::make_shared<EnergyModel>(span_of(means), span_of(deviations), n_parameters,
                                             has_gradient, wrap(evaluate, differentiate));
      }))
      .def("locate_mass", [](EnergyModel& model, const Call& call) {
        return call.run([&](Team& team) { return locate_mass(model, call.stream, team); });
      });
}

}  // namespace tauboltz::bindings
