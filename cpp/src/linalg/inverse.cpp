// With D the levels' diagonal and B their products with the other columns, what remains to factor
// is the Schur complement, others − B D⁻¹ Bᵀ.
#include "linalg/inverse.hpp"

#include "kernels/design.hpp"
#include "kernels/gram.hpp"
#include "kernels/row_products.hpp"
#include "linalg/dense.hpp"
#include "linalg/ldlt.hpp"

namespace leastwise {

Inverse::Inverse(const Gram& gram) {
  const Index size = gram.others.rows(), count = gram.levels();
  Matrix<double> rest = count > 0 ? gram.others : gram.dense();
  std::vector<double> norms(size), doubt(size);
  for (Index j = 0; j < size; ++j) {
    norms[j] = std::sqrt(std::max(rest(j, j), 0.0));
    doubt[j] = 5e-8 * norms[j];
  }

  // Bᵀ D^(−1/2), a row for each level.
  Matrix<double> loadings(padded(count), size);
  const PanelView levels{loadings.data(), loadings.rows(), count, size};
  if (count > 0) {
    level_root.resize(gram.size());
    center = gram.center;
    center.resize(gram.size());
    for (Index l = 0; l < count; ++l) {
      const double squares = gram.by_level(size, l);
      if (!(squares > 0)) continue;
      const double length = level_root[gram.first_level + l] = 1 / std::sqrt(squares);
      for (Index k = 0; k < size; ++k) loadings(l, k) = gram.by_level(k, l) * length;
      log_determinant += std::log(squares);
      ++rank;
    }
    Matrix<double> explained(size, size);
    Chunk{0, count, Sweep::longest_panel}.for_each_panel([&](Index first, Index rows) {
      add_gram({levels.data + first, levels.stride, rows, size}, explained);
    });
    for (Index k = 0; k < rest.size(); ++k) rest.data()[k] -= explained.data()[k];
    // The bias is left with the rows of no level. That they are few is no fault of the coordinates.
    if (!gram.center.empty()) norms[0] = std::max(1e-2 * norms[0], std::sqrt(std::abs(rest(0, 0))));
  }

  const Ldlt<double> factor = factorize(std::move(rest), size, doubt, size);
  Matrix<double> rest_root = inverse_root(factor);
  const Index columns = rest_root.columns();
  for (const Index j : factor.kept) log_determinant += std::log(factor.remainder[j]);
  rank += columns;
  amplification = rank < gram.size() ? HUGE_VAL : leastwise::amplification(rest_root, 0, norms);
  if (count == 0) {
    root = std::move(rest_root);
    return;
  }

  const Levels run{gram.first_level, count};
  Matrix<double> spread(padded(count), columns);
  parallel_ranges(count, padded(64 + (1 << 20) / (1 + size * size)), [&](Index first, Index last) {
    multiply({levels.data + first, levels.stride, last - first, size}, rest_root.data(), size,
             {spread.data() + first, spread.rows(), last - first, columns},
             columns == size ? Shape::upper_triangular : Shape::full);
  });
  root = {gram.size(), columns};
  for (Index k = 0; k < columns; ++k) {
    for (Index i = 0; i < size; ++i) root(run.other(i), k) = rest_root(i, k);
    for (Index l = 0; l < count; ++l)
      root(run.first + l, k) = -spread(l, k) * level_root[run.first + l];
    root(0, k) += dot(center.data(), root.column(k), root.rows());
  }
}

std::vector<double> Inverse::times(const std::vector<double>& values) const {
  const Index size = root.rows();
  std::vector<double> result(size);
  for (Index k = 0; k < root.columns(); ++k) {
    const double along = dot(root.column(k), values.data(), size);
    for (Index i = 0; i < size; ++i) result[i] += along * root(i, k);
  }
  for (Index j = 0; j < std::ssize(level_root); ++j) {
    const double step = level_root[j] * level_root[j] * (values[j] + center[j] * values[0]);
    result[j] += step;
    result[0] += center[j] * step;
  }
  return result;
}

double Inverse::trace() const {
  double sum = dot(root.data(), root.data(), root.size());
  for (std::size_t j = 0; j < level_root.size(); ++j)
    sum += level_root[j] * level_root[j] * (1 + center[j] * center[j]);
  return sum;
}

}  // namespace leastwise
