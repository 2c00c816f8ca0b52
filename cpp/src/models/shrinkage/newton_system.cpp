#include "models/shrinkage/newton_system.hpp"

#include "kernels/panel.hpp"
#include "linalg/dense.hpp"
#include "models/shrinkage/scattered.hpp"
#include "runtime/parallel.hpp"

namespace leastwise {
namespace {

constexpr Index batch = UpdatedCholesky::batch;

std::vector<const double*> columns_of(const Quadratic& problem, std::span<const Index> chosen) {
  std::vector<const double*> columns(chosen.size());
  std::ranges::transform(chosen, columns.begin(), [&](Index j) { return problem.column(j); });
  return columns;
}

}  // namespace

NewtonSystem::NewtonSystem(const Quadratic& problem, std::span<const double> ridge,
                           std::span<const Index> columns)
    : problem_(problem),
      ridge_(ridge),
      all_have_ridge_(!ridge.empty() &&
                      std::ranges::all_of(columns, [&](Index j) { return ridge[j] > 0; })) {}

void NewtonSystem::set_penalty(double penalty) {
  stale_ |= !ridge_.empty() && penalty != penalty_;
  penalty_ = penalty;
}

void NewtonSystem::products(std::span<const Index> columns, Matrix<double>& out) const {
  std::vector<Index> all = members_;
  all.insert(all.end(), columns.begin(), columns.end());
  out = {std::ssize(all), std::ssize(columns)};
  if (!problem_.wide()) {
    for (Index k = 0; k < out.columns(); ++k)
      for (Index i = 0; i < out.rows(); ++i) out(i, k) = problem_.gram(all[i], columns[k]);
    return;
  }
  const std::vector<const double*> left = columns_of(problem_, all);
  const Scattered right = Scattered(left).last(columns.size());
  parallel_ranges(out.rows(), padded(50'000 / problem_.height() + 1), [&](Index begin, Index end) {
    scattered_dots(Scattered(left).subspan(begin, end - begin), right, problem_.height(),
                   &out(begin, 0), out.rows());
  });
}

void NewtonSystem::keep_products(const double* offered, Index before, unsigned taken, Index k) {
  std::vector<double>& kept = gram_.emplace_back(offered, offered + before);
  for (Index i = 0; i <= k; ++i)
    if (taken >> i & 1) kept.push_back(offered[before + i]);
}

void NewtonSystem::append(std::span<const Index> columns, Index forced) {
  const Index limit = std::max<Index>(64, problem_.height() * 3 / 2);
  if (problem_.wide() && all_have_ridge_ && !in_row_space_ &&
      std::ssize(members_) + std::ssize(columns) > limit) {
    in_row_space_ = true;
    gram_.clear();
    row_gram_ = {problem_.height(), problem_.height()};
    add_to_row_gram(members_, 1);
  }
  if (in_row_space_) {
    members_.insert(members_.end(), columns.begin(), columns.end());
    return add_to_row_gram(columns, 1);
  }
  refresh();
  Matrix<double> plain, offered;
  for (Index first = 0; first < std::ssize(columns); first += batch) {
    check_interrupt();
    const auto some = columns.subspan(first, std::min<Index>(batch, std::ssize(columns) - first));
    const Index before = std::ssize(members_), count = std::ssize(some);
    products(some, offered);
    if (!ridge_.empty()) {
      plain = offered;
      for (Index k = 0; k < count; ++k) offered(before + k, k) += penalty_ * ridge_[some[k]];
    }
    const unsigned taken = factor_.append(offered.data(), offered.rows(), count, forced - first);
    for (Index k = 0; k < count; ++k) {
      if (!(taken >> k & 1)) continue;
      members_.push_back(some[k]);
      if (!ridge_.empty()) keep_products(plain.column(k), before, taken, k);
    }
  }
}

void NewtonSystem::remove(Index position) {
  if (in_row_space_) {
    add_to_row_gram({&members_[position], 1}, -1);
  } else {
    if (!stale_) factor_.remove(position);
    if (!ridge_.empty()) {
      gram_.erase(gram_.begin() + position);
      for (Index j = position; j < std::ssize(gram_); ++j)
        gram_[j].erase(gram_[j].begin() + position);
    }
  }
  members_.erase(members_.begin() + position);
}

void NewtonSystem::add_to_row_gram(std::span<const Index> columns, double sign) {
  constexpr Index most = 256, band = 64;
  const Index height = problem_.height();
  for (Index first = 0; first < std::ssize(columns); first += most) {
    const Index count = std::min<Index>(most, std::ssize(columns) - first);
    Matrix<double> tall(height, count), flat(count, height);
    for (Index k = 0; k < count; ++k) {
      const Index j = columns[first + k];
      const double factor = sign / ridge_[j];
      for (Index i = 0; i < height; ++i) flat(k, i) = (tall(i, k) = problem_.column(j)[i]) * factor;
    }
    parallel_ranges(height, band, [&](Index left, Index right) {
      add_product(whole(row_gram_).part(0, left, right, right - left), 1,
                  whole(tall).part(0, 0, right, count),
                  whole(flat).part(0, left, count, right - left));
    });
  }
  stale_ = true;
}

void NewtonSystem::refresh() {
  if (!std::exchange(stale_, false)) return;
  const Index size = in_row_space_ ? problem_.height() : std::ssize(members_);
  Matrix<double> offered(size, batch);
  factor_.clear();
  for (Index first = 0; first < size; first += batch) {
    check_interrupt();
    const Index count = std::min(batch, size - first);
    for (Index j = first; j < first + count; ++j) {
      double* column = offered.column(j - first);
      std::copy_n(in_row_space_ ? row_gram_.column(j) : gram_[j].data(), j + 1, column);
      column[j] += penalty_ * (in_row_space_ ? 1 : ridge_[members_[j]]);
    }
    factor_.append(offered.data(), size, count, count);
  }
}

void NewtonSystem::solve(double* values) {
  refresh();
  if (!in_row_space_) return factor_.solve(values);
  const Index count = std::ssize(members_);
  const std::vector<const double*> columns = columns_of(problem_, members_);
  std::vector<double> work(count), rows(problem_.height());
  for (Index k = 0; k < count; ++k) work[k] = values[k] / ridge_[members_[k]];
  subtract_combination(columns, work.data(), problem_.height(), rows.data());
  factor_.solve(rows.data());
  dots_with(columns, rows.data(), problem_.height(), work.data());
  for (Index k = 0; k < count; ++k)
    values[k] = (values[k] + work[k]) / (penalty_ * ridge_[members_[k]]);
}

}  // namespace leastwise
