// Two independence samplers get the same rounds as proposals, and accept by their estimates of Z
// (Middleton, Deligiannidis, Doucet and Jacob 2019). Either may lead (Deligiannidis, Jacob, Khribch
// and Wang 2024), and each term is averaged over the uniform number that decides it.
#include "evaluate/rounds.hpp"

#include <cmath>
#include <utility>

#include "evaluate/enumeration.hpp"

namespace tauboltz {
namespace {

constexpr size_t most_held_chains = 4096;

struct Round {
  Rows rows;
  std::vector<double> shares;
  double log_partition = 0;
  double coefficient = 0.5;  // Of its weighted mean, in its pair's estimate.
};

struct Pair {
  size_t id;
  Round high, low;  // Where the two samplers are, by their estimates of Z.
  size_t n_rounds = 2;
};

double acceptance(const Round& from, const Round& to) {
  return to.log_partition >= from.log_partition ? 1
                                                : std::exp(to.log_partition - from.log_partition);
}

class Coupler {
 public:
  Coupler(const Annealer& annealer, const Strata& strata, const RoundPlan& plan, size_t n_pairs,
          Stream stream, const Job::Emit& emit)
      : annealer_(annealer), strata_(strata), plan_(plan), stream_(stream), emit_(emit) {
    meetings_.times.resize(n_pairs);
    meetings_.squares.resize(strata.size());
    waiting_.rows = annealer.model.make_rows();
  }

  void run(size_t first_id, size_t count) {
    std::vector<Round> offers = propose(2 * count);
    std::vector<Pair> apart;
    for (size_t i = 0; i < count; ++i) {
      Pair pair{first_id + i, std::move(offers[2 * i]), std::move(offers[2 * i + 1])};
      if (pair.high.log_partition < pair.low.log_partition) std::swap(pair.high, pair.low);
      // The first offer to each is where the other started.
      const double chance = acceptance(pair.high, pair.low);
      pair.high.coefficient += (1 - chance) / 2;
      pair.low.coefficient -= (1 - chance) / 2;
      settle(std::move(pair), stream_.uniform() < chance, apart);
    }
    while (!apart.empty()) {
      offers = propose(apart.size());
      std::vector<Pair> pairs = std::exchange(apart, {});
      for (size_t i = 0; i < pairs.size(); ++i) {
        const bool has_met = offer(pairs[i], std::move(offers[i]));
        settle(std::move(pairs[i]), has_met, apart);
      }
    }
  }

  Meetings finish() {
    average_waiting();
    meetings_.chains_per_draw /= std::max(n_rounds_, 1.0);
    return std::move(meetings_);
  }

 private:
  std::vector<Round> propose(size_t count) {
    const size_t size = plan_.n_chains;
    const Population chains =
        strata_.draw_rounds(annealer_, count, size, plan_.n_steps, {stream_.next()});
    std::vector<Round> rounds;
    for (size_t first = 0; first < chains.size(); first += size) {
      const std::span logs = std::span(chains.log_weights).subspan(first, size);
      if (!std::ranges::all_of(logs, [](double value) { return value < INFINITY; })) {
        throw std::invalid_argument("annealing overflows: the parameters are too large");
      }
      Round round{annealer_.model.make_rows(), normalised(logs), log_sum_exp(logs)};
      round.rows.resize(size);
      round.rows.copy(0, chains.rows, first, size);
      for (size_t i = 0; i < size; ++i) {
        const double square = round.shares[i] * round.shares[i];
        meetings_.squares[chains.strata[first + i]] += square;
        meetings_.chains_per_draw += square * static_cast<double>(size);
      }
      n_rounds_ += 1;
      rounds.push_back(std::move(round));
    }
    return rounds;
  }

  // The higher sampler is the last to accept, and then they have met.
  bool offer(Pair& pair, Round round) {
    const double high = acceptance(pair.high, round), low = acceptance(pair.low, round);
    pair.high.coefficient += (1 - high) / 2;
    pair.low.coefficient -= (1 - low) / 2;
    round.coefficient = (high - low) / 2;
    ++pair.n_rounds;
    const double uniform = stream_.uniform();
    if (uniform < low) std::swap(pair.low, round);
    retire(round, pair.id);
    return uniform < high;
  }

  void settle(Pair pair, bool has_met, std::vector<Pair>& apart) {
    if (!has_met && pair.n_rounds < plan_.max_rounds) return apart.push_back(std::move(pair));
    meetings_.times[pair.id] = has_met ? static_cast<float>(pair.n_rounds) : INFINITY;
    retire(pair.high, pair.id);
    retire(pair.low, pair.id);
  }

  // Sweeps at the model keep the weights valid, and average away the noise within the modes. They
  // go to the chains that count.
  void retire(const Round& round, size_t pair) {
    const auto count = static_cast<size_t>(
        std::ceil(std::abs(round.coefficient) * static_cast<double>(plan_.n_averaged)));
    for (const size_t chain : spread_evenly(round.shares, count, stream_.uniform())) {
      waiting_.rows.resize(marks_.size() + 1);
      waiting_.rows.copy(marks_.size(), round.rows, chain);
      marks_.push_back({pair, static_cast<float>(round.coefficient / static_cast<double>(count))});
    }
    if (marks_.size() >= most_held_chains) average_waiting();
  }

  void average_waiting() {
    Job job{.plan = {.burn_in = 1, .length = plan_.averaged_steps}, .stream = {stream_.next()}};
    job.emit = [this](size_t tally, const Rows& rows, std::span<Emitted> states) {
      for (Emitted& state : states) {
        state.weight *= marks_[state.id].weight;
        state.id = marks_[state.id].pair;
      }
      emit_(tally, rows, states);
    };
    if (!marks_.empty()) annealer_.run(job, waiting_);
    marks_.clear();
  }

  struct Mark {
    size_t pair;
    float weight;
  };

  const Annealer& annealer_;
  const Strata& strata_;
  const RoundPlan& plan_;
  Stream stream_;
  const Job::Emit& emit_;
  Population waiting_;  // The chains that are yet to be averaged, with a mark each.
  std::vector<Mark> marks_;
  Meetings meetings_;
  double n_rounds_ = 0;
};

}  // namespace

Meetings couple_rounds(const Annealer& annealer, const Strata& strata, const RoundPlan& plan,
                       size_t n_pairs, Stream stream, const Job::Emit& emit) {
  Coupler coupler(annealer, strata, plan, n_pairs, stream, emit);
  const size_t together = std::max<size_t>(most_held_chains / (2 * plan.n_chains), 1);
  for (size_t first = 0; first < n_pairs; first += together) {
    coupler.run(first, std::min(together, n_pairs - first));
  }
  return coupler.finish();
}

}  // namespace tauboltz
