#include "models/absorption/reduced_system.hpp"

#include <limits>
#include <numeric>

#include "models/matrix_sums.hpp"

namespace leastwise {

using simd::Vec;

ReducedSystem::ReducedSystem(const LevelGraph& graph, const Matrix<double>& sums) {
  const std::vector<Index> offsets = level_offsets(graph.levels);
  const Index largest = largest_factor(graph.levels), levels = graph.levels[largest];
  first_ = offsets[largest];
  reciprocals_.resize(levels);
  for (Index l = 0; l < levels; ++l)
    reciprocals_[l] = sums(0, first_ + l) > 0 ? 1 / sums(0, first_ + l) : 0;
  for (Index j = 0; j < offsets.back() - levels; ++j) weights_.push_back(sums(0, original(j)));
  const auto remaining = [&](Index f) { return offsets[f] - (f > largest ? levels : 0); };
  for (const auto& [f, g] : factor_pairs(graph.levels)) {
    const Pairs& pairs = graph.pairs[pair_index(f, g)];
    (f == largest ? eliminated_ : others_)
        .push_back({pairs.starts.data(), pairs.partners.data(), pairs.weights.data(), remaining(g),
                    remaining(f), graph.levels[f]});
    entries_ += pairs.starts.back();
  }
}

template <class Visit>
LEASTWISE_INLINE void ReducedSystem::for_each_pair(Index level, const Visit& visit) const {
  for (const Link link : eliminated_)
    for (Index e = link.starts[level], end = link.starts[level + 1]; e < end; ++e)
      visit(link.partner_offset + link.partners[e], link.weights[e]);
}

template <class Add>
auto ReducedSystem::sum_over_eliminated(const Add& add) const -> Lanes {
  const Index levels = std::ssize(reciprocals_);
  const auto parts = static_cast<Index>(std::bit_floor(
      std::clamp<std::size_t>(entries_ / std::max<Index>(32 * size(), 30'000), 1, 4)));
  Lanes total;
  parallel_reduce(
      parts,
      [&](Index part) {
        Lanes out(size(), 1);
        for (Index l = levels * part / parts, end = levels * (part + 1) / parts; l < end; ++l)
          add(l, out.data());
        return out;
      },
      [&](Lanes&& out) {
        if (total.size() == 0) return void(total = std::move(out));
        add_to(total, out);
      });
  return total;
}

auto ReducedSystem::reduce(const Matrix<double>& sums, Index block) const -> Lanes {
  if (size() == 0) return {};
  Lanes out = sum_over_eliminated([&](Index l, Vec* out) {
    const Vec mean = simd::load(&sums(block, first_ + l)) * reciprocals_[l];
    for_each_pair(l, [&](Index j, double w) { out[j] -= w * mean; });
  });
  for (Index j = 0; j < size(); ++j) out(j, 0) += simd::load(&sums(block, original(j)));
  return out;
}

void ReducedSystem::substitute(const Lanes& solution, Matrix<double>& sums, Index block) const {
  const Vec* const v = solution.data();
  parallel_ranges(std::ssize(reciprocals_), 1 << 13, [&](Index first, Index last) {
    for (Index l = first; l < last; ++l) {
      Vec sum = simd::load(&sums(block, first_ + l));
      for_each_pair(l, [&](Index j, double w) { sum -= w * v[j]; });
      simd::store(&sums(block, first_ + l), sum * reciprocals_[l]);
    }
  });
  for (Index j = 0; j < size(); ++j) simd::store(&sums(block, original(j)), v[j]);
}

auto ReducedSystem::times(const Lanes& vector) const -> Lanes {
  const Vec* const v = vector.data();
  Lanes product = sum_over_eliminated([=, this](Index l, Vec* out) {
    Vec mean{};
    for_each_pair(l, [&](Index j, double w) { mean += w * v[j]; });
    mean *= -reciprocals_[l];
    for_each_pair(l, [&](Index j, double w) {
      out[j] = simd::multiply_add(simd::broadcast(w), mean, out[j]);
    });
  });
  Vec* const out = product.data();
  for (Index j = 0; j < size(); ++j) out[j] += weights_[j] * v[j];
  for (const Link link : others_)
    for (Index l = 0; l < link.levels; ++l) {
      const Vec own = v[link.offset + l];
      Vec sum{};
      for (Index e = link.starts[l]; e < link.starts[l + 1]; ++e) {
        const Index j = link.partner_offset + link.partners[e];
        sum += link.weights[e] * v[j];
        out[j] += link.weights[e] * own;
      }
      out[link.offset + l] += sum;
    }
  return product;
}

std::vector<double> ReducedSystem::diagonal() const {
  const Lanes explained = sum_over_eliminated([&](Index l, Vec* out) {
    for_each_pair(l, [&](Index j, double w) { out[j][0] += w * (w * reciprocals_[l]); });
  });
  std::vector<double> diagonal = weights_;
  for (Index j = 0; j < size(); ++j) diagonal[j] -= explained(j, 0)[0];
  return diagonal;
}

double ReducedSystem::forming_cost() const {
  double cost = 0;
  for (Index l = 0; l < std::ssize(reciprocals_); ++l) {
    Index pairs = 0;
    for (const Link& link : eliminated_) pairs += link.starts[l + 1] - link.starts[l];
    cost += static_cast<double>(pairs * pairs);
  }
  return cost;
}

std::optional<SparseSymmetric> ReducedSystem::formed() const {
  // For each level that remains, its pairs: with an eliminated level l as l, and with another that
  // remains, j, as −1 − j.
  const auto each_pair = [&](const auto& visit) {
    for (Index l = 0; l < std::ssize(reciprocals_); ++l)
      for_each_pair(l, [&](Index j, double w) { visit(j, l, w); });
    for (const Link& link : others_)
      for (Index l = 0; l < link.levels; ++l)
        for (Index e = link.starts[l]; e < link.starts[l + 1]; ++e) {
          const Index i = link.offset + l, j = link.partner_offset + link.partners[e];
          visit(i, -1 - j, link.weights[e]);
          visit(j, -1 - i, link.weights[e]);
        }
  };
  std::vector<Index> starts(size() + 2);
  each_pair([&](Index j, Index, double) { ++starts[j + 2]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  Matrix<std::int32_t> partners(starts.back(), 1);
  Matrix<double> weights(starts.back(), 1);
  each_pair([&](Index j, Index partner, double w) {
    partners(starts[j + 1], 0) = static_cast<std::int32_t>(partner);
    weights(starts[j + 1]++, 0) = w;
  });

  const Index most = std::min<Index>(16 * entries_ + size(), std::numeric_limits<int>::max() / 4);
  constexpr Index parts = 32;
  const auto part_start = [&](Index part) {
    const auto end = starts.begin() + size();
    return part == parts ? size()
                         : std::lower_bound(starts.begin(), end, starts.back() * part / parts) -
                               starts.begin();
  };
  SparseSymmetric matrix;
  bool fits = true;
  parallel_reduce(
      parts,
      [&](Index part) {
        SparseSymmetric columns;
        std::vector<double> column(size());
        std::vector<int> seen(size(), -1);
        const Index end = part_start(part + 1);
        for (Index j = part_start(part); j < end && std::ssize(columns.rows) <= most / 4; ++j) {
          if (j % 256 == 0) check_interrupt();
          const auto add = [&](Index i, double value) {
            if (std::exchange(seen[i], j) != j) columns.rows.push_back(static_cast<int>(i));
            column[i] += value;
          };
          add(j, weights_[j]);
          for (Index e = starts[j]; e < starts[j + 1]; ++e) {
            const Index l = partners(e, 0);
            if (l < 0) {
              add(-1 - l, weights(e, 0));
              continue;
            }
            const double share = -weights(e, 0) * reciprocals_[l];
            for_each_pair(l, [&](Index i, double w) { add(i, share * w); });
          }
          for (auto i = columns.rows.begin() + columns.starts.back(); i != columns.rows.end(); ++i)
            columns.values.push_back(std::exchange(column[*i], 0));
          columns.starts.push_back(static_cast<int>(columns.rows.size()));
        }
        return columns;
      },
      [&](SparseSymmetric&& columns) {
        const int before = matrix.starts.back();
        if (!(fits &= before + columns.starts.back() <= most)) return;
        for (auto start = columns.starts.begin() + 1; start != columns.starts.end(); ++start)
          matrix.starts.push_back(before + *start);
        matrix.rows.insert(matrix.rows.end(), columns.rows.begin(), columns.rows.end());
        matrix.values.insert(matrix.values.end(), columns.values.begin(), columns.values.end());
      });
  if (std::ssize(matrix.starts) <= size()) return {};
  return matrix;
}

}  // namespace leastwise
