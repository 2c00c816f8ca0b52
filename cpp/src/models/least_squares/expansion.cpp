#include "leastwise/expansion.hpp"

#include <cmath>
#include <string>

#include "linalg/dense.hpp"
#include "runtime/memory.hpp"
#include "runtime/parallel.hpp"

namespace leastwise {

// From the last term up, a reflection gathers the term's row into one new column. With r columns
// beside the levels', that costs O(r) for each entry of the result.
Solution expanded(const Solution& solution) {
  const Matrix<double>& root = solution.root;
  const std::vector<double>&level_root = solution.level_root, &center = solution.center;
  if (level_root.empty()) return solution;
  const Index terms = root.rows(), width = root.columns(), bias = terms - std::ssize(center);
  const Index rank = terms - std::ssize(solution.aliased);
  require_memory(16.0 * static_cast<double>(terms) * static_cast<double>(rank),
                 "the covariance of all " + std::to_string(terms) + " coefficients");
  std::vector<Index> kept;
  for (Index i = 0; i < terms; ++i)
    if (i < bias || !std::ranges::binary_search(solution.aliased, i - bias)) kept.push_back(i);
  if (std::ssize(kept) != rank) throw std::invalid_argument("The aliased terms are not in order.");

  // A column for the centre, and then one for each term.
  Matrix<double> rest(width, 1 + terms);
  for (Index k = 0; k < width; ++k) {
    rest(k, 0) = solution.center_root[k];
    for (Index i = 0; i < terms; ++i) rest(k, 1 + i) = root(i, k);
  }
  Solution whole = solution;
  whole.level_root.clear();
  whole.root = {terms, rank};
  whole.center_root.assign(rank, 0);
  std::vector<double> axis(width);
  for (Index k = rank - 1; k >= bias; --k) {
    check_interrupt();
    const Index term = kept[k];
    double length = level_root[term];
    for (Index c = 0; c < width; ++c) length = std::hypot(length, rest(c, 1 + term));
    if (length == 0) continue;
    for (Index c = 0; c < width; ++c) axis[c] = rest(c, 1 + term) / length;
    const double cosine = level_root[term] / length;
    // Rotates a row that has `own` in the level's column, and returns its entry in the new one.
    const auto rotate = [&](double* row, double own) {
      const double along = dot(row, axis.data(), width), taken = own + along / (1 + cosine);
      for (Index c = 0; c < width; ++c) row[c] -= taken * axis[c];
      return cosine * own + along;
    };
    whole.root(term, k) = length;
    whole.center_root[k] = rotate(rest.column(0), center[term - bias] * level_root[term]);
    parallel_ranges(term, 1 + (1 << 16) / (width + 8), [&](Index first, Index last) {
      for (Index i = first; i < last; ++i) whole.root(i, k) = rotate(rest.column(1 + i), 0);
    });
  }
  // The bias's own row is large where the columns have offsets, and the centre's is not.
  for (Index c = 0; c < width && bias; ++c)
    whole.root(0, 0) = whole.center_root[0] = std::hypot(whole.root(0, 0), rest(c, 0));
  return whole;
}

}  // namespace leastwise
