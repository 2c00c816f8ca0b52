#include "models/absorption/absorber.hpp"

#include <random>

#include "kernels/double_double.hpp"

namespace leastwise {
namespace {

using simd::lanes;
using simd::Vec;

constexpr double unit = rounding_unit<double>;

bool any(simd::Bits flags) {
  for (int k = 0; k < lanes; ++k)
    if (flags[k]) return true;
  return false;
}

/// The largest factor by which a lane's squares have yet to fall.
double shortfall(Vec squares, Vec goal) {
  double largest = 1;
  for (int k = 0; k < lanes; ++k)
    if (squares[k] > goal[k]) largest = std::max(largest, squares[k] / goal[k]);
  return largest;
}

/// The sizes of the columns whose sums these are.
Absorption describe(const std::vector<Index>& levels, const LevelSums& sums) {
  const Index width = std::ssize(sums.shift);
  const std::vector<Index> offsets = level_offsets(levels);
  const Index smallest = std::min_element(levels.begin(), levels.end()) - levels.begin();
  std::vector<double> totals(sums.sums.rows());
  for (Index block = 0; block <= width; block += lanes) {
    Vec total{};
    for (Index l = offsets[smallest]; l < offsets[smallest + 1]; ++l)
      total += simd::load(&sums.sums(block, l));
    simd::store(&totals[block], total);
  }
  Absorption absorption;
  for (Index j = 0; j < width; ++j) {
    const double offset = totals[j + 1] / totals[0],
                 mean = (sums.shift[j] + offset) / sums.scale[j];
    const double spread =
        std::sqrt(std::max(0.0, sums.squares[j] / totals[0] - offset * offset)) / sums.scale[j];
    absorption.origin.push_back(16 * spread <= std::abs(mean) ? mean : 0);
    absorption.size.push_back(std::hypot(mean, spread));
    absorption.spread.push_back(spread);
  }
  return absorption;
}

}  // namespace

void Absorber::precondition(const Lanes& residual, Lanes& out) const {
  for (Index j = 0; j < out.size(); ++j) out(j, 0) = residual(j, 0) * (factor_ ? 1 : jacobi_[j]);
  if (factor_) factor_->solve(out.data());
}

void Absorber::factorize(const ReducedSystem& system, double work) {
  const std::optional<SparseSymmetric> matrix = system.formed();
  if (!(can_form_ = matrix.has_value())) return;
  // A column of c entries costs about c², and few columns come near the limit.
  const double entries = std::sqrt(16 * work / static_cast<double>(system.size()));
  factor_.emplace(*matrix, system.weights(), static_cast<Index>(entries));
}

Index Absorber::iterate(const ReducedSystem& system, Lanes residual, Vec goal, Lanes& solution) {
  const Index size = system.size();
  const std::vector<double>& weights = system.weights();
  Lanes direction(size, 1), preconditioned(size, 1);
  Vec previous{};
  // Factor once the steps have cost as much as that would, and again, further, if it is not enough.
  Index next_factoring = 16;
  double earlier_shortfall = 1;
  for (Index step = 0;; ++step) {
    check_interrupt();
    Vec squares{};
    for (Index j = 0; j < size; ++j)
      if (weights[j] > 0) squares += residual(j, 0) * (residual(j, 0) * (1 / weights[j]));
    const simd::Bits active = squares > goal;
    if (!any(active)) return step;
    if (step > 2000 + 10 * size)
      throw NotConverged(
          "The fixed effects did not converge. Look for weights of extremely different sizes.");
    if (step == 0) earlier_shortfall = shortfall(squares, goal);
    if (step == next_factoring && can_form_) {
      // At the pace since the last look, as many steps again may reach the goal.
      const double left = shortfall(squares, goal);
      const bool nearly_there = left * left < std::exchange(earlier_shortfall, left);
      const double work = static_cast<double>(step) * system.product_cost();
      const bool worthwhile = !nearly_there && work >= system.forming_cost() / 2;
      next_factoring *= worthwhile ? 4 : 2;
      if (worthwhile) factorize(system, work), previous = Vec{};
    }

    precondition(residual, preconditioned);
    Vec energy{}, curvature{};
    for (Index j = 0; j < size; ++j) energy += residual(j, 0) * preconditioned(j, 0);
    const Vec turn = active && previous > 0 ? energy / previous : Vec{};
    for (Index j = 0; j < size; ++j)
      direction(j, 0) = preconditioned(j, 0) + turn * direction(j, 0);
    const Lanes product = system.times(direction);
    for (Index j = 0; j < size; ++j) curvature += direction(j, 0) * product(j, 0);
    const Vec length = active && curvature > 0 ? energy / curvature : Vec{};
    for (Index j = 0; j < size; ++j) {
      solution(j, 0) += length * direction(j, 0);
      residual(j, 0) -= length * product(j, 0);
    }
    previous = length > 0 ? energy : Vec{};
  }
}

Absorption Absorber::absorb(const LevelGraph& graph, LevelSums sums, const Absorption* earlier,
                            double tolerance) {
  const std::vector<Index> offsets = level_offsets(graph.levels);
  const Index width = std::ssize(sums.shift), largest = largest_factor(graph.levels);
  if (sums.sums.columns() != offsets.back() ||
      (earlier && earlier->effects.size() != sums.sums.size()))
    throw std::invalid_argument("These sums are not of the graph's levels.");
  const double weight = sums.weight;
  if (!(weight > 0)) throw std::invalid_argument("There are no rows of positive weight.");
  Absorption result =
      earlier ? Absorption{{}, {}, {}, earlier->origin, earlier->size, earlier->spread, {}, {}}
              : describe(graph.levels, sums);
  const ReducedSystem system(graph, sums.sums);
  result.levels = graph.levels;
  result.level_weights.resize(offsets.back());
  Matrix<double>& effects = result.effects = std::move(sums.sums);
  for (Index l = 0; l < offsets.back(); ++l)
    result.level_weights[l] = std::exchange(effects(0, l), 0);
  if (system.size() > 0 && !factor_) {
    jacobi_ = system.diagonal();
    // The floor keeps rounding from being magnified in a level that is connected to nothing.
    for (Index j = 0; j < system.size(); ++j)
      if (system.weights()[j] > 0) jacobi_[j] = 1 / (jacobi_[j] + 1e-6 * system.weights()[j]);
  }

  Index steps = 0;
  for (Index block = 0; block <= width; block += lanes) {
    Lanes residual = system.reduce(effects, block), solution(system.size(), 1);
    Vec squares{};
    for (Index j = std::max<Index>(block, 1); j < block + lanes && j <= width; ++j)
      squares[j - block] = sums.squares[j - 1];
    if (block == 0 && !earlier && graph.levels.size() > 2) {
      // With no right-hand side, the iteration takes a random start to a random null vector.
      std::mt19937_64 random;
      for (Index j = 0; j < system.size(); ++j)
        solution(j, 0)[0] = std::ldexp(static_cast<double>(random() >> 11), -52) - 1;
      const Lanes product = system.times(solution);
      for (Index j = 0; j < system.size(); ++j) residual(j, 0) -= product(j, 0);
      squares[0] = weight;
    }
    steps = std::max(
        steps, iterate(system, std::move(residual), tolerance * tolerance * squares, solution));
    system.substitute(solution, effects, block);
  }

  // Back to the data's units. The norms of the scaled effects bound their rounding.
  const Index height = effects.rows();
  std::vector<double> scale(height, 1.0), shift(height), first(height), others(height);
  for (Index j = 0; j < width; ++j) {
    scale[j + 1] = sums.scale[j];
    shift[j + 1] = sums.shift[j] / sums.scale[j] - (earlier ? 0 : result.origin[j]);
  }
  for (Index f = 0; f < std::ssize(graph.levels); ++f)
    for (Index block = 0; block <= width; block += lanes) {
      const Vec to_scaled = simd::load(&scale[block]), to_data = 1 / to_scaled;
      const Vec added = f == largest ? simd::load(&shift[block]) : Vec{};
      Vec squares{};
      for (Index l = offsets[f]; l < offsets[f + 1]; ++l) {
        Vec effect = simd::load(&effects(block, l)) * to_data + added;
        if (earlier) effect += simd::load(&earlier->effects(block, l));
        simd::store(&effects(block, l), effect);
        squares += result.level_weights[l] * (effect * to_scaled) * (effect * to_scaled);
      }
      double* norms = &(f == largest ? first : others)[block];
      simd::store(norms, simd::load(norms) + simd::sqrt(squares));
    }

  // A residual r leaves an error e with ‖e‖² = rᵀ S⁺ r. The least eigenvalue is at least the
  // lightest link over the total weight and the diameter, which the steps have crossed. Where links
  // are very light, so is what they can hide: the error is no larger than the effects.
  const double condition = weight / graph.least_weight * static_cast<double>(steps + 1);
  const double root_weight = std::sqrt(weight);
  for (Index j = 0; j < width; ++j) {
    const double norm = std::sqrt(sums.squares[j]), to_size = 1 / (root_weight * sums.scale[j]);
    const double solving = system.size() == 0
                               ? 1e-13
                               : std::min(tolerance * std::sqrt(condition), std::sqrt(tolerance));
    result.error.push_back((solving * norm + 2 * unit * (first[j + 1] + others[j + 1])) * to_size);
    result.rounding.push_back(
        unit * (2 * others[j + 1] * to_size + (result.origin[j] == 0 ? 0 : result.spread[j])));
  }
  return result;
}

Absorption absorb(const LevelGraph& graph, LevelSums sums, const Absorption* earlier) {
  // Sums of residuals have far less rounding than those of the columns.
  return Absorber().absorb(graph, std::move(sums), earlier, earlier ? 1e-13 : Absorber::tight);
}

}  // namespace leastwise
