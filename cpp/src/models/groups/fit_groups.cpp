// Short groups are fitted a vector of them at a time, as windows are. The others, and those that
// float64 leaves in doubt, climb the ladder of `least_squares`.
#include <map>

#include "kernels/double_double.hpp"
#include "kernels/grouping.hpp"
#include "kernels/lane_rows.hpp"
#include "kernels/noise.hpp"
#include "kernels/survey.hpp"
#include "leastwise/expansion.hpp"
#include "leastwise/grouped.hpp"
#include "models/least_squares/lane_solver.hpp"
#include "models/least_squares/normal_equations.hpp"
#include "runtime/parallel.hpp"

namespace leastwise {
namespace {

using simd::Bits;
using simd::lanes;
using simd::Vec;

/// The table of fits, into which threads write different groups.
class Results {
 public:
  Results(Index predictors, bool intercept, Index count, GroupRoots* roots)
      : p(predictors), terms(p + intercept), roots_(roots) {
    const Index root_size = roots ? (terms + 1) * padded(terms) : 0;
    require_memory(8.0 * static_cast<double>(3 * terms + root_size) * static_cast<double>(count),
                   "the table of all groups' coefficients");
    const std::vector<double> figures(count, not_a_number);
    const std::vector<Index> counts(count);
    all = {{terms, count}, {p, count}, {terms, count}, figures, figures,
           figures,        figures,    figures,        counts,  counts};
    if (roots) roots->values = {root_size, count};
  }

  bool wants_roots() const { return roots_; }
  double& center_root(Index g, Index k) { return roots_->values(k, g); }
  double& root(Index g, Index term, Index k) {
    return roots_->values((1 + term) * padded(terms) + k, g);
  }

  /// Stores `solve()` unless the group has too few rows.
  template <class Solve>
  void fit(Index g, Index rows, const Solve& solve) {
    all.rows[g] = rows;
    if (rows >= terms) return store(g, solve());
    for (Matrix<double>* part : {&all.coefficients, &all.center, &all.unit_errors})
      std::fill_n(part->column(g), part->rows(), not_a_number);
  }

  GroupedFit finish() && {
    std::vector<Index> same(p);
    std::iota(same.begin(), same.end(), 0);
    for (const auto& [g, own] : null_spaces_)
      for (Index k = 0; k < own.size(); ++k) {
        all.null_space.append(own, k, same);
        all.null_groups.push_back(g);
      }
    return std::move(all);
  }

  const Index p;
  const Index terms;
  GroupedFit all;

 private:
  void store(Index g, const LeastSquaresFit& fit) {
    std::copy_n(fit.coefficients.data(), terms, all.coefficients.column(g));
    std::copy_n(fit.center.data(), p, all.center.column(g));
    std::copy_n(fit.unit_errors.data(), terms, all.unit_errors.column(g));
    all.level[g] = fit.level[0];
    all.residual_rms[g] = fit.residual_rms[0];
    all.total_rms[g] = fit.total_rms[0];
    all.root_weight[g] = fit.root_weight;
    all.digits[g] = fit.digits;
    all.rows[g] = fit.rows;
    all.rank[g] = fit.rank;
    if (fit.null_space.size() > 0 && !fit.min_norm) {
      const std::lock_guard lock(mutex_);
      null_spaces_[g] = fit.null_space;
    }
    if (roots_) fit.level_root.empty() ? store_root(g, fit) : store_root(g, expanded(fit));
  }

  void store_root(Index g, const Solution& fit) {
    for (Index k = 0; k < fit.root.columns(); ++k) {
      center_root(g, k) = fit.center_root[k];
      for (Index term = 0; term < terms; ++term) root(g, term, k) = fit.root(term, k);
    }
  }

  GroupRoots* roots_;
  std::map<Index, NullSpace> null_spaces_;
  std::mutex mutex_;
};

/// Some rows of the table that is sorted by group.
struct Group {
  Index size;
  Index begin;
  Index number;
};

class LaneFitter {
 public:
  LaneFitter(const Dataset& sorted, const LaneScales& scales, const LaneProblem& problem)
      : scales_(scales),
        intercept_(problem.intercept),
        p_(sorted.predictors()),
        rows_(sorted, scales),
        solver_(problem, p_ + 1),
        memory_((LaneMoments<Vec>::words(p_ + 1) + p_ + 1) * lanes),
        moments_(reinterpret_cast<Vec*>(memory_.data()) + p_ + 1, p_ + 1) {}

  /// Fits up to `lanes` groups, and marks those whose fit is accurate and of full rank.
  Bits fit(std::span<const Group> groups) {
    Bits begin{}, end{};
    for (int lane = 0; lane < std::ssize(groups); ++lane)
      begin[lane] = groups[lane].begin, end[lane] = begin[lane] + groups[lane].size;
    rows_.clear();
    moments_.clear();
    walk(begin, end, [&](Bits positions) { rows_.push(positions); });
    walk(begin, end, [&](Bits) {
      const LaneRows::Step row = rows_.next();
      moments_.set_with_row(moments_, row.values, row.stride, row.weight,
                            row.weight > 0 ? simd::broadcast(1) : Vec{},
                            reinterpret_cast<Vec*>(memory_.data()));
    });
    solver_.solve(moments_);

    // These are the two tests of `NormalEquations`, on the slopes and on the bias.
    Vec size{}, leverage{};
    for (Index j = 0; j < p_; ++j) {
      size += solver_.slope(j) * solver_.slope(j) * solver_.square(j);
      leverage += moments_.means()[j].high * moments_.means()[j].high / solver_.square(j);
    }
    const Vec spread = solver_.total_squares / moments_.weight();
    error_ = simd::sqrt(simd::max(
        p_ ? solver_.squared_error / size : Vec{},
        leverage * solver_.squared_error / simd::max(solver_.bias * solver_.bias, spread)));
    const Bits in_range = (solver_.total_squares > 0x1p-800) & (solver_.total_squares < 0x1p800);
    return ~solver_.singular & ~solver_.doubtful & in_range & (error_ <= coefficient_tolerance) &
           (moments_.count() >= static_cast<double>(p_ + intercept_));
  }

  /// Returns false if a coefficient is out of range in the data's units.
  bool store(int lane, Index g, Results& results) const {
    GroupedFit& all = results.all;
    const double y_unit = 1 / scales_.columns[p_], weight = moments_.weight()[lane];
    const double root_scale = std::sqrt(scales_.weights);
    double level = moments_.means()[p_].low[lane];
    for (Index j = 0; j < p_; ++j) {
      const double scale = scales_.columns[j], slope = solver_.slope(j)[lane];
      if (!std::isnormal(all.coefficients(intercept_ + j, g) = slope * (scale * y_unit)))
        return false;
      all.unit_errors(intercept_ + j, g) =
          std::sqrt(solver_.variance(j)[lane]) * scale * root_scale;
      all.center(j, g) = moments_.means()[j].high[lane] / scale;
      level -= moments_.means()[j].low[lane] * slope;
    }
    if (intercept_) {
      all.coefficients(0, g) = solver_.bias[lane] * y_unit;
      all.unit_errors(0, g) = std::sqrt(solver_.bias_variance[lane]) * root_scale;
    }
    all.level[g] = (moments_.means()[p_].high[lane] + level) * y_unit;
    all.residual_rms[g] = std::sqrt(solver_.residual_squares[lane] / weight) * y_unit;
    all.total_rms[g] = std::sqrt(solver_.total_squares[lane] / weight) * y_unit;
    all.root_weight[g] = std::sqrt(weight) / root_scale;
    all.digits[g] = digits_within(error_[lane] + 16 * rounding_unit<double>);
    all.rows[g] = static_cast<Index>(moments_.count()[lane]);
    all.rank[g] = results.terms;
    if (results.wants_roots()) store_root(lane, g, root_scale, results);
    return true;
  }

 private:
  void store_root(int lane, Index g, double root_scale, Results& results) const {
    if (intercept_)
      results.center_root(g, 0) = results.root(g, 0, 0) = 1 / results.all.root_weight[g];
    for (Index k = 0; k < p_; ++k) {
      const double length = std::sqrt(solver_.reciprocal(k)[lane]) * root_scale;
      const Index column = intercept_ + k;
      for (Index j = 0; j <= k; ++j) {
        const double entry = j < k ? solver_.inverse(k, j)[lane] * length : length;
        results.root(g, intercept_ + j, column) = entry * scales_.columns[j];
        results.center_root(g, column) -= moments_.means()[j].low[lane] * entry;
      }
      if (intercept_) results.root(g, 0, column) = -solver_.whitened_mean(k)[lane] * length;
    }
  }

  const LaneScales& scales_;
  bool intercept_;
  Index p_;
  LaneRows rows_;
  LaneSolver<Vec> solver_;
  Scratch memory_;
  LaneMoments<Vec> moments_;
  Vec error_{};
};

/// Fits the groups that suit the lanes, and returns the others.
std::vector<Group> fit_in_lanes(const Dataset& sorted, std::vector<Group> groups, bool intercept,
                                Results& results) {
  // Beyond this, the Gram kernel's speed on the rows outweighs the cost of a call.
  const Index width = sorted.table.width(), most_rows = width <= 32 ? 3000 / width : 0;
  const auto others = std::ranges::stable_partition(groups, [&](const Group& group) {
    return results.terms <= group.size && group.size <= most_rows;
  });
  const Index count = others.begin() - groups.begin();
  if (count == 0) return groups;
  if (sorted.weights) survey_weights(sorted);
  const LaneScales scales(sorted);
  const LaneProblem problem{intercept, column_noise(sorted.table)};
  parallel_ranges(count, 32 * lanes, [&](Index first, Index last) {
    check_interrupt();
    LaneFitter fitter(sorted, scales, problem);
    const std::span<Group> part(groups.data() + first, groups.data() + last);
    std::ranges::stable_sort(part, {}, &Group::size);
    for (Index k = 0; k < std::ssize(part); k += lanes) {
      const std::span<Group> some = part.subspan(k, std::min<Index>(lanes, std::ssize(part) - k));
      const Bits accurate = fitter.fit(some);
      for (int lane = 0; lane < std::ssize(some); ++lane)
        if (accurate[lane] && fitter.store(lane, some[lane].number, results))
          some[lane].number = -1;
    }
  });
  std::erase_if(groups, [](const Group& group) { return group.number < 0; });
  return groups;
}

}  // namespace

GroupedFit least_squares_by_group(const Dataset& data, std::span<const std::int32_t> groups,
                                  Index count, const LeastSquaresOptions& options,
                                  GroupRoots* roots) {
  if (data.responses != 1) throw std::invalid_argument("A grouped fit takes one response.");
  if (std::ssize(groups) != data.rows()) throw std::invalid_argument("Each row needs a group.");
  check_groups(groups.data(), data.rows(), count);
  Results results(data.predictors(), options.intercept, count, roots);
  GroupedRows order;
  order.sort(data.table, groups.data(), count, 0, data.rows());
  Dataset sorted = data;
  std::vector<Group> open(count);
  for (Index g = 0, begin = 0; g < count; begin += open[g++].size) {
    order.select(g, sorted.table);
    open[g] = {sorted.rows(), begin, g};
  }
  if (count > 0) order.select(0, sorted.table);
  sorted.table.rows = data.rows();
  if (options.solver != Solver::qr && options.solver != Solver::extended_ldlt)
    open = fit_in_lanes(sorted, std::move(open), options.intercept, results);

  Index rows_left = 0;
  for (const Group& group : open) rows_left += group.size;
  const auto fit_range = [&](Index first, Index last) {
    Dataset part = data;
    for (const Group& group : std::span(open).subspan(first, last - first)) {
      check_interrupt();
      order.select(group.number, part.table);
      if (group.size < results.terms) survey(part.table);
      results.fit(group.number, group.size, [&] { return least_squares(part, options); });
    }
  };
  try {
    // A few long groups each use all the threads; otherwise threads take whole groups.
    const Index left = std::ssize(open);
    if (left < 4 * thread_count() || rows_left * results.terms < 20'000)
      fit_range(0, left);
    else
      parallel_ranges(left, std::max<Index>(1, left / 256), fit_range);
  } catch (const NotFinite&) {
    survey(data.table);  // Reports the whole table's first fault, instead of some group's.
    throw;
  }
  return std::move(results).finish();
}

GroupedFit least_squares_by_group(std::span<const ExtendedMoments* const> groups,
                                  const LeastSquaresOptions& options, GroupRoots* roots) {
  if (groups.empty()) throw std::invalid_argument("There are no rows.");
  for (const ExtendedMoments* moments : groups)
    if (moments->responses != 1 || moments->width() != groups[0]->width())
      throw std::invalid_argument("A grouped fit takes one response, and one set of columns.");
  Results results(groups[0]->predictors(), options.intercept, std::ssize(groups), roots);
  parallel_ranges(std::ssize(groups), 64, [&](Index first, Index last) {
    for (Index g = first; g < last; ++g) {
      check_interrupt();
      results.fit(g, groups[g]->rows, [&] { return least_squares(*groups[g], options); });
    }
  });
  return std::move(results).finish();
}

}  // namespace leastwise
