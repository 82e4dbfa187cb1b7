// Proposals, their reflection-maximal coupling, and the Metropolis test.
#include "mcmc/metropolis.hpp"

#include <cmath>
#include <numeric>

namespace tauboltz {
namespace {

// In lengths of the noise. Where the energy is steep, a full drift would overshoot and be rejected.
constexpr double longest_drift = 1.5;

double inner(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

// The best step for a standard normal law (Roberts and Rosenthal 2001).
double gaussian_step_size(const EnergyModel& model) {
  const auto sites = static_cast<double>(model.visible().sites);
  return model.has_gradient() ? 1.65 / std::pow(sites, 1.0 / 6) : 2.38 / std::sqrt(sites);
}

}  // namespace

void Metropolis::Gaussian::place(const double* noise, float* point) const {
  for (size_t i = 0; i < centre.size(); ++i) {
    point[i] = static_cast<float>(centre[i] + spread[i] * noise[i]);
  }
}

double Metropolis::Gaussian::log_density(const float* point) const {
  double squares = 0;
  for (size_t i = 0; i < centre.size(); ++i) {
    const double standard = spread[i] > 0 ? (point[i] - centre[i]) / spread[i] : 0;
    squares += standard * standard;
  }
  return -squares / 2;
}

Metropolis::Metropolis(const EnergyModel& model)
    : model_(model),
      proposals_(model.make_rows()),
      normals_(Coding::reals, 1, model.visible().width),
      noise_(model.visible().width),
      gap_(noise_),
      base_step_size_(gaussian_step_size(model)) {
  leading_ = lagging_ = {noise_, noise_};
}

// The proposal from row `place` of `from`, under the beta and clamp of the chains' `row`.
void Metropolis::aim(const Chains& chains, size_t row, const Rows& from, size_t place,
                     Gaussian& law) const {
  const float *state = from.visible.values(place), *gradient = from.fields[place];
  const float* base = chains.bases()[row];
  const float *means = model_.gaussian().means(base),
              *deviations = model_.gaussian().deviations(base);
  const float* clamp = chains.clamp(row);
  const double beta = chains.betas[row], cold = model_.step_size, hot = base_step_size_;
  // Precisions add along the path. At its end the base itself is proposed, and pairs meet at once.
  const double step =
      beta == 0 ? 1 : 1 / std::sqrt(beta / (cold * cold) + (1 - beta) / (hot * hot));
  double squares = 0, n_free = 0;
  for (size_t i = 0; i < noise_.size(); ++i) {
    const bool is_free = clamp == nullptr || std::isnan(clamp[i]);
    law.spread[i] = is_free ? step * deviations[i] : 0;
    double drift = 0;  // In spreads.
    if (is_free && model_.has_gradient()) {
      const double pull = (static_cast<double>(state[i]) - means[i]) / deviations[i];
      drift = -step / 2 * (beta * gradient[i] * deviations[i] + (1 - beta) * pull);
    }
    law.centre[i] = drift * law.spread[i];
    squares += drift * drift;
    n_free += is_free ? 1 : 0;
  }
  const double clip = squares > 0 ? std::min(longest_drift * std::sqrt(n_free / squares), 1.0) : 1;
  for (size_t i = 0; i < noise_.size(); ++i) {
    law.centre[i] = beta == 0 && law.spread[i] > 0 ? means[i] : state[i] + clip * law.centre[i];
  }
}

// Returns whether the lagging chain takes the leading one's point. If not, the noise is reflected
// in the plane between the two centres (Bou-Rabee, Eberle and Zimmer 2020).
bool Metropolis::couple(double log_uniform) {
  for (size_t i = 0; i < gap_.size(); ++i) {
    const double spread = leading_.spread[i];
    gap_[i] = spread > 0 ? (leading_.centre[i] - lagging_.centre[i]) / spread : 0;
  }
  const double along = inner(noise_, gap_), squares = inner(gap_, gap_);
  if (log_uniform <= -along - squares / 2) return true;
  for (size_t i = 0; i < gap_.size(); ++i) noise_[i] -= 2 * along / squares * gap_[i];
  return false;
}

Metropolis::Move Metropolis::record(const Gaussian& law, bool is_new_point, double log_uniform) {
  if (is_new_point) law.place(noise_.data(), proposals_.visible.values(n_proposals_++));
  const size_t proposal = n_proposals_ - 1;
  return {proposal, law.log_density(proposals_.visible.values(proposal)), log_uniform};
}

// Proposes for a single row, or for a leading row and its partner, whose tests share a uniform.
void Metropolis::propose(Chains& chains, size_t row) {
  Stream& stream = chains.streams[row];
  model_.path().Path::draw(chains.bases()[row], normals_, 0, stream);
  std::copy_n(normals_.values(0), noise_.size(), noise_.begin());
  const double for_test = std::log(stream.uniform()), for_coupling = stream.uniform();
  aim(chains, row, chains.rows, row, leading_);
  moves_[row] = record(leading_, true, for_test);
  if (row >= chains.n_paired_rows()) return;
  const size_t partner = row + chains.rungs;
  aim(chains, partner, chains.rows, partner, lagging_);
  moves_[partner] = record(lagging_, !couple(std::log(for_coupling)), for_test);
}

double Metropolis::log_acceptance(const Chains& chains, size_t row) {
  if (chains.betas[row] == 0) return 0;
  const Move& move = moves_[row];
  // A chain that starts where the density is zero follows the base until it finds a way in.
  const bool is_lost =
      !model_.allows(chains.rows, row) && !model_.allows(proposals_, move.proposal);
  const double beta = is_lost ? 0 : chains.betas[row];
  const float* state = chains.rows.visible.values(row);
  double gain = beta * (model_.energy(chains.rows, row) - model_.energy(proposals_, move.proposal));
  if (beta < 1) {
    const float* proposed = proposals_.visible.values(move.proposal);
    const float* base = chains.bases()[row];
    const GaussianPath& path = model_.gaussian();
    gain += (1 - beta) * (path.log_density(base, proposed) - path.log_density(base, state));
  }
  if (!model_.has_gradient()) return gain;
  aim(chains, row, proposals_, move.proposal, leading_);
  return gain + leading_.log_density(state) - move.log_density;
}

void Metropolis::sweep(Chains& chains, Team& team) {
  const size_t count = chains.n_rows();
  proposals_.resize(count);
  moves_.resize(count);
  n_proposals_ = 0;
  for (size_t row = 0; row < count; ++row) {
    if (!chains.lags(row)) propose(chains, row);
  }
  model_.compute_fields(proposals_, 0, n_proposals_, team);
  acceptance_ = 0;
  for (size_t row = 0; row < count; ++row) {
    if (!(moves_[row].log_uniform < log_acceptance(chains, row))) continue;
    chains.rows.copy(row, proposals_, moves_[row].proposal);
    acceptance_ += 1 / static_cast<double>(count);
  }
}

}  // namespace tauboltz
