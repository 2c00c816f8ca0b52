#include "kernels/design.hpp"
#include "leastwise/gram.hpp"

namespace leastwise {
namespace {

void add_all(Matrix<double>& to, const Matrix<double>& values) {
  for (Index k = 0; k < to.size(); ++k) to.data()[k] += values.data()[k];
}

}  // namespace

Matrix<double> Gram::dense() const {
  if (levels() == 0 && center.empty()) return others;
  const Levels run{first_level, levels()};
  Matrix<double> whole(size(), size());
  for (Index k = 0; k < others.rows(); ++k)
    for (Index i = k; i < others.rows(); ++i) whole(run.other(i), run.other(k)) = others(i, k);
  for (Index l = 0; l < levels(); ++l) {
    const Index j = first_level + l;
    whole(j, j) = by_level(others.rows(), l);
    for (Index k = 0; k < others.rows(); ++k)
      whole(std::max(j, run.other(k)), std::min(j, run.other(k))) = by_level(k, l);
  }
  if (center.empty()) return whole;
  const std::vector<double> sums(whole.column(0), whole.column(1));
  for (Index j = 0; j < size(); ++j) {
    const double centred_sum = sums[j] - center[j] * sums[0];
    for (Index i = j; i < size(); ++i) whole(i, j) -= center[i] * centred_sum + sums[i] * center[j];
  }
  return whole;
}

void Gram::add(const Gram& other) {
  if (other.size() == 0) return;
  if (size() == 0) return void(*this = other);
  if (first_level != other.first_level || levels() != other.levels() || center != other.center) {
    *this = {dense()};
    return add_all(others, other.dense());
  }
  add_all(others, other.others);
  add_all(by_level, other.by_level);
}

}  // namespace leastwise
