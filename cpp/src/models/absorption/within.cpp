// Least squares on residualised rows, and the effects that go with its slopes.
#include <random>

#include "kernels/double_double.hpp"
#include "models/absorption/absorber.hpp"
#include "models/least_squares/normal_equations.hpp"

namespace leastwise {
namespace {

/// Calls `visit(level, group, is_later)` for the levels of factors g and then f, where g < f.
template <class Visit>
void for_each_member(const Connections& connections, Index f, Index g, const Visit& visit) {
  const std::vector<Index> offsets = level_offsets(connections.levels);
  const std::int32_t* group = connections.groups[pair_index(f, g)].data();
  for (const Index factor : {g, f})
    for (Index level = offsets[factor]; level < offsets[factor + 1]; ++level, ++group)
      if (*group >= 0) visit(level, *group, factor == f);
}

/// Moves `amounts[group]` from the effects of factor f to those of g, which changes no row's sum.
void transfer(const Connections& connections, Index f, Index g, const std::vector<double>& amounts,
              double* effects) {
  for_each_member(connections, f, g, [&](Index level, Index group, bool is_later) {
    effects[level] += is_later ? -amounts[group] : amounts[group];
  });
}

void zero_first_levels(const Connections& connections, double* effects) {
  for (Index f = std::ssize(connections.levels) - 1; f > 0; --f)
    for (Index g = f - 1; g >= 0; --g) {
      std::vector<double> firsts(connections.group_counts[pair_index(f, g)], not_a_number);
      for_each_member(connections, f, g, [&](Index level, Index group, bool is_later) {
        if (is_later && std::isnan(firsts[group])) firsts[group] = effects[level];
      });
      transfer(connections, f, g, firsts, effects);
    }
}

/// The groups give null vectors exactly, and the iteration has found any others.
std::vector<double> null_vector(const Absorption& absorption, const Connections& connections) {
  const Index factors = std::ssize(connections.levels);
  if (factors == 1) return {};
  std::vector<double> null(absorption.effects.columns());
  for (Index l = 0; l < std::ssize(null); ++l) null[l] = absorption.effects(0, l);
  std::mt19937_64 random;
  for (Index f = 1; f < factors; ++f)
    for (Index g = 0; g < f; ++g) {
      std::vector<double> amounts(connections.group_counts[pair_index(f, g)]);
      for (std::size_t k = 0; k < amounts.size(); ++k)
        amounts[k] = static_cast<double>(factors == 2 ? k : random() >> 40);
      transfer(connections, f, g, amounts, null.data());
    }
  return null;
}

}  // namespace

Effects effects_of(const Absorption& absorption, Factors factors) {
  if (levels_of(factors) != absorption.levels)
    throw std::invalid_argument("These factors are not those that were absorbed.");
  const std::vector<Index> offsets = level_offsets(absorption.levels);
  Effects effects{{}, absorption.origin.data(), absorption.effects.rows()};
  for (Index f = 0; f < std::ssize(factors); ++f)
    effects.terms.push_back({factors[f].codes, absorption.effects.column(offsets[f])});
  std::swap(effects.terms[0], effects.terms[largest_factor(absorption.levels)]);
  return effects;
}

Dataset residualised(Dataset data, const Effects& effects) {
  for (std::int32_t j = 0; j < data.table.width(); ++j) {
    data.table.columns[j].effects = &effects;
    data.table.columns[j].effect = j;
  }
  return data;
}

std::vector<double> allow_for(const Absorption& absorption, ExtendedMoments& within) {
  const Index width = within.width();
  if (width != std::ssize(absorption.origin))
    throw std::invalid_argument("These moments are not of the absorbed columns.");
  const double root_weight = std::sqrt(within.weight.high);
  std::vector<double> perturbation(width);
  for (Index j = 0; j < width; ++j) {
    const double to_norm = root_weight * within.scale[j];
    const double norm =
        std::hypot(std::sqrt(within.products(j, j).high), within.mean[j].high * root_weight);
    const double stored = within.noise[j] * absorption.size[j] * to_norm;
    perturbation[j] = absorption.rounding[j] * to_norm + 2 * rounding_unit<double> * norm;
    within.error[j] = std::hypot(within.error[j], absorption.error[j] * to_norm);
    if (norm > 0) within.noise[j] = stored / norm;
    // A response that the effects explain leaves only rounding, to which no slope should be fitted.
    const double resolution = 8 * rounding_unit<double> * absorption.size[j] * to_norm;
    if (j < within.predictors() || norm > resolution + perturbation[j]) continue;
    for (Index i = 0; i < width; ++i) within.products(std::max(i, j), std::min(i, j)) = 0;
    within.mean[j] = within.error[j] = perturbation[j] = 0;
  }
  return perturbation;
}

LeastSquaresFit least_squares(ExtendedMoments within, const Absorption& absorption,
                              Aliasing aliasing) {
  std::vector<double> perturbation = allow_for(absorption, within);
  NormalEquations equations(std::move(within), false, std::move(perturbation));
  if (aliasing == Aliasing::min_norm) equations.minimize_norm();
  return std::move(equations).fit(Solver::extended_ldlt);
}

FixedEffects fixed_effects(const Absorption& absorption, const Connections& connections,
                           const Matrix<double>& slopes) {
  const Index p = slopes.rows(), levels = absorption.effects.columns();
  if (p + slopes.columns() != std::ssize(absorption.origin) ||
      connections.levels != absorption.levels)
    throw std::invalid_argument("These slopes are not of the absorbed columns.");
  const auto split = absorption.origin.begin() + p;
  FixedEffects result{{absorption.origin.begin(), split},
                      {split, absorption.origin.end()},
                      {levels, slopes.columns()},
                      null_vector(absorption, connections)};
  for (Index k = 0; k < slopes.columns(); ++k) {
    for (Index l = 0; l < levels; ++l) {
      const double* effects = absorption.effects.column(l) + 1;
      double value = effects[p + k];
      for (Index j = 0; j < p; ++j) value -= effects[j] * slopes(j, k);
      result.values(l, k) = absorption.level_weights[l] > 0 ? value : not_a_number;
    }
    zero_first_levels(connections, result.values.column(k));
  }
  return result;
}

}  // namespace leastwise
