// Newton's method on the slopes and the effects together. A step is the weighted least-squares fit
// of the working residuals, with the effects absorbed. Each absorption corrects the one before it,
// and is only as accurate as the step needs.
#include <numeric>
#include <string>

#include "kernels/double_double.hpp"
#include "kernels/sweep.hpp"
#include "leastwise/absorbed_glm.hpp"
#include "linalg/dense.hpp"
#include "models/absorption/absorber.hpp"
#include "models/absorption/informative_rows.hpp"
#include "models/least_squares/normal_equations.hpp"
#include "models/reweighted/glm/shape.hpp"
#include "models/selections.hpp"

namespace leastwise {
namespace {

using namespace reweighted;
using Values = Matrix<double>;

/// Coefficients, or a change in them: η = level + (x − origin) · slopes + the levels' effects.
struct Point {
  double level = 0;
  std::vector<double> slopes;
  std::vector<double> effects;

  Point plus(double length, const Point& step) const {
    Point sum = *this;
    sum.level += length * step.level;
    for (std::size_t j = 0; j < slopes.size(); ++j) sum.slopes[j] += length * step.slopes[j];
    for (std::size_t l = 0; l < effects.size(); ++l) sum.effects[l] += length * step.effects[l];
    return sum;
  }
};

/// The regression of the last absorbed column on the others and the effects.
Point point_of(const Absorption& absorption, const Solution& fit) {
  const Index p = fit.coefficients.rows();
  const double* slopes = fit.coefficients.data();
  Point point{absorption.origin[p], {slopes, slopes + p}, absorption.level_weights};
  for (Index l = 0; l < std::ssize(point.effects); ++l) {
    const double* effects = absorption.effects.column(l) + 1;
    point.effects[l] = effects[p] - std::inner_product(slopes, slopes + p, effects, 0.0);
  }
  return point;
}

/// Runs `visit(first, arrays)` on panels, in parallel, and `fold` on each result in order. `eta` is
/// by row in use, and is zero if null.
template <class Visit, class Fold>
void for_each_panel(const GlmRows& rows, const double* eta, const Visit& visit, const Fold& fold) {
  const Table& table = rows.data.table;
  Sweep(table.rows, 6, 30)
      .reduce(
          [&](const Chunk& chunk) {
            const Panel panel(chunk.panel_rows, 6);
            std::vector<decltype(visit(0, RowArrays{}))> results;
            chunk.for_each_panel([&](Index first, Index count) {
              const PanelView v = panel.view(count);
              std::fill(v.column(2), v.column(4), 0.0);
              read_column(table, table.columns.back(), first, count, v.column(0));
              fill_column(v, 1);
              if (rows.data.weights)
                read_column(table, *rows.data.weights, first, count, v.column(1));
              if (rows.offset) read_column(table, *rows.offset, first, count, v.column(2));
              if (eta) fill_column(v, 3, eta + first);
              results.push_back(visit(first, RowArrays{count, v.column(0), v.column(1), v.column(2),
                                                       v.column(3), v.column(4), v.column(5)}));
            });
            return results;
          },
          [&](const auto& results) { std::for_each(results.begin(), results.end(), fold); });
}

/// Σ visit(first, arrays).
template <class Visit>
double sum_over(const GlmRows& rows, const double* eta, const Visit& visit) {
  DoubleDouble total;
  for_each_panel(rows, eta, visit, [&](double part) { total += part; });
  return total.high;
}

std::vector<double> copies_of(const GlmRows& rows) {
  std::vector<double> copies(rows.copies ? padded(rows.data.rows()) : 0);
  if (rows.copies) read_column(rows.data.table, *rows.copies, 0, rows.data.rows(), copies.data());
  return copies;
}

/// Also refuses a response outside the family's range.
std::vector<Side> sides_of(const GlmRows& rows, const RowModel& model) {
  std::vector<Side> sides(rows.data.rows(), Side::neither);
  const auto visit = [&](Index first, RowArrays arrays) {
    for (const Side side : {Side::low, Side::high}) {
      if (!model.traits().separable) break;
      std::fill_n(arrays.curvature, padded(arrays.rows), side == Side::low ? -1 : 1);
      arrays.eta = arrays.curvature;
      model.margins(arrays);
      for (Index i = 0; i < arrays.rows; ++i)
        sides[first + i] = arrays.score[i] > 0 ? side : sides[first + i];
    }
    const Index fault = model.first_refused(arrays.y, arrays.rows);
    return fault < arrays.rows ? first + fault : -1;
  };
  for_each_panel(rows, nullptr, visit, [&](Index fault) {
    if (fault >= 0)
      throw std::invalid_argument(std::string("The response must be ") + model.traits().rule +
                                  ", but is not in row " +
                                  std::to_string(stored_row(rows.data.table, fault)) + ".");
  });
  return sides;
}

/// Thrown out of an iteration that has found rows whose likelihood rises for ever.
struct PerfectRows {
  std::vector<Index> others;   ///< The stored rows that remain.
  std::vector<Index> columns;  ///< The predictors that take part; none if the effects suffice.
};

class Iteration {
 public:
  Iteration(const GlmRows& rows, Factors factors, const Family& family)
      : rows_(rows),
        factors_(factors),
        offsets_(level_offsets(levels_of(factors))),
        x_(rows.data.table),
        model_(RowModel::of(family)),
        eta_(x_.rows, 1),
        trial_(x_.rows, 1) {
    x_.columns.pop_back();
    const Index stored =
        x_.selection ? *std::max_element(x_.selection, x_.selection + x_.rows) + 1 : x_.rows;
    weights_ = residuals_ = {stored, 1};
    start();
  }

  void set_family(const Family& family) {
    model_ = RowModel::of(family);
    loss_ = evaluate(eta_, Information::observed);
  }

  /// Throws `PerfectRows` or `NotConverged`.
  void maximize() {
    constexpr Index most_iterations = 200;
    // Without the true second derivative, steps shrink only by a steady factor.
    const bool quadratic = model_->traits().convex;
    double previous = HUGE_VAL, tolerance = 1e-3;
    bool was_tight = false;
    for (Index iteration = 1; iteration <= most_iterations && loss_ < HUGE_VAL;
         ++iteration, ++iterations_) {
      // It never loosens, which would hide the long steps of rows that weigh little.
      tolerance = std::clamp(1e-4 * previous * previous, Absorber::tight, tolerance);
      const bool tight = tolerance == Absorber::tight;
      const Point step = newton_step(tolerance);
      predict(point_.plus(1, step), trial_);
      const double size = largest_gap(trial_, eta_) / unit_;
      const bool suspect =
          size >= 0.5 && iteration >= 6 && iteration % 2 == 0 && model_->traits().separable;
      if (suspect) {
        look_for_separation(step, 1e-2, iteration >= 16);
        look_for_separation(point_, 10, iteration >= 16);
      }
      const double rounding = 1e-14 * std::abs(point_.level) / unit_;
      const bool stalled = was_tight && size >= previous && size < 1e-6 + 100 * rounding;
      // A level far from its optimum has hardly any curvature, and its step would overshoot.
      const double length = std::min(1.0, longest_step / size);
      if (suspect || length < 1) predict(point_.plus(length, step), trial_);
      if (!line_search(step, length, size < 1e-3)) break;
      const bool arrived = size <= (quadratic ? 1e-9 : 1e-12) + rounding;
      if (tight && (arrived || stalled) && within_.aliased == aliased_) {
        last_step_ = size * unit_ * (quadratic && !stalled ? size : 1);
        return;
      }
      previous = size;
      was_tight = tight;
    }
    throw NotConverged(
        model_->traits().has_units
            ? "The likelihood's maximum was not reached: this link may give no valid means for "
              "these rows. Try link=\"log\"."
            : "The likelihood's maximum was not reached. Look for extreme values in the "
              "predictors, the weights or the offset.");
  }

  ShapeSums shape(double theta) const {
    ShapeSums sums;
    for_each_panel(
        rows_, eta_.data(),
        [&](Index, const RowArrays& arrays) { return shape_sums(arrays, theta); },
        [&](const ShapeSums& part) { sums.add(part); });
    return sums;
  }

  void finish(const Family& family, AbsorbedGlmFit& result) && {
    GlmFit& fit = result.fit;
    fit.family = family;
    fit.deviance = std::max(0.0, 2 * evaluate(eta_, Information::expected));
    fit.pearson = pearson_;
    if (!model_->traits().canonical) newton_step(Absorber::tight);
    const std::vector<double> copies = copies_of(rows_), ones(Sweep::longest_panel, 1.0);
    const double constant = sum_over(rows_, nullptr, [&](Index first, const RowArrays& arrays) {
      return model_->constant(arrays, rows_.copies ? copies.data() + first : ones.data());
    });
    const double count =
        rows_.copies ? std::reduce(copies.begin(), copies.end()) : static_cast<double>(x_.rows);
    fit.log_likelihood = model_->log_likelihood(fit.deviance, constant, weight_, count);
    std::fill_n(trial_.data(), trial_.size(), model_->predictor(mean_));
    fit.null_deviance = null_deviance(family);
    fit.weight = weight_;
    fit.iterations = iterations_;

    Solution& solution = fit.solution = within_;
    solution.null_space = null_space_;
    solution.digits = digits();
    std::copy(point_.slopes.begin(), point_.slopes.end(), solution.coefficients.data());
    solution.root_weight = std::sqrt(weight_);
    solution.residual_rms = solution.total_rms = {};
    // The last column stands for the linear predictor, whose residual is zero.
    const Index p = x_.width();
    absorption_.origin[p] = point_.level;
    for (Index l = 0; l < offsets_.back(); ++l) {
      double* effects = absorption_.effects.column(l) + 1;
      effects[p] =
          std::inner_product(effects, effects + p, point_.slopes.begin(), point_.effects[l]);
    }
    result.connections = connections_of(graph_, absorption_.level_weights);
    result.effects = fixed_effects(absorption_, result.connections, solution.coefficients);
    result.absorption = std::move(absorption_);
  }

 private:
  static constexpr double longest_step = 10;

  static double largest_gap(const Values& a, const Values& b) {
    simd::Vec lanes{};
    Index i = 0;
    for (; i + simd::lanes <= a.size(); i += simd::lanes)
      lanes = simd::max(lanes, simd::abs(simd::load(&a(i, 0)) - simd::load(&b(i, 0))));
    double largest = simd::largest(lanes);
    for (; i < a.size(); ++i) largest = std::max(largest, std::abs(a(i, 0) - b(i, 0)));
    return largest;
  }

  /// Fits a guess of each row's own predictor, and settles which columns are aliased.
  void start() {
    const Dataset response{
        {x_.rows, {rows_.data.table.columns.back()}, x_.selection}, 1, rows_.data.weights};
    const LeastSquaresFit flat = [&] {
      try {
        return least_squares(response);
      } catch (const NotFinite& fault) {
        throw NotFinite(x_.width(), fault.row, fault.count, fault.is_nan);
      }
    }();
    const double spread = flat.total_rms[0];
    weight_ = flat.root_weight * flat.root_weight;
    mean_ = flat.level[0];
    const double typical = mean_ > 0 ? mean_ : spread > 0 ? spread : 1;
    unit_ = model_->unit(typical) *
            (model_->traits().has_units && spread > 0 ? std::min(1.0, spread / typical) : 1);

    // Levels may differ in size by far more than rows of one regression do, and from above a count
    // Newton's method comes down only one unit at a step.
    const double least_mean = model_->traits().separable ? typical / 1000 : typical;
    sum_over(rows_, nullptr, [&](Index first, const RowArrays& arrays) {
      model_->guess(arrays, least_mean);
      keep(first, arrays, HUGE_VAL);
      return 0.0;
    });
    const Dataset data = working_rows();
    graph_ = level_graph(data, factors_);
    within_ = regress(data, graph_, absorber_, absorption_);
    aliased_ = within_.aliased;
    null_space_ = within_.null_space;
    const Point guess = point_of(absorption_, within_);
    point_ = {model_->predictor(typical), std::vector<double>(x_.width()),
              std::vector<double>(offsets_.back())};
    std::fill_n(eta_.data(), eta_.size(), point_.level);
    loss_ = evaluate(eta_, Information::observed);
    predict(guess, trial_);
    if (!line_search(guess.plus(-1, point_), 1, false, 4))
      loss_ = evaluate(eta_, Information::observed);
  }

  /// Least squares from scratch, refined where columns look aliased.
  LeastSquaresFit regress(const Dataset& data, const LevelGraph& graph, Absorber& absorber,
                          Absorption& absorption) const {
    absorption = absorber.absorb(graph, level_sums(data, factors_), nullptr);
    for (bool refined = false;; refined = true) {
      const Effects effects = effects_of(absorption, factors_);
      const Dataset within = residualised(data, effects);
      LeastSquaresFit fit = least_squares(compute_moments<DoubleDouble>(within), absorption);
      if (refined || fit.aliased.empty()) return fit;
      absorption = absorber.absorb(graph, level_sums(within, factors_), &absorption);
    }
  }

  Dataset working_rows() const { return Dataset::of(x_, residuals_.data(), weights_.data()); }

  /// Stores a panel's working weights and residuals. A row with next to no curvature is given a
  /// little, so that its residual stays within `longest`; that changes the step but not the
  /// optimum.
  void keep(Index first, const RowArrays& arrays, double longest) {
    const double shortness = 1 / longest, least = 1e-100;
    double* __restrict curvature = arrays.curvature;
    double* __restrict score = arrays.score;
    for (Index i = 0; i < arrays.rows; ++i) {
      curvature[i] = std::max(std::max(curvature[i], std::abs(score[i]) * shortness),
                              least * arrays.weight[i]);
      score[i] /= curvature[i];
    }
    for (Index i = 0; i < arrays.rows; ++i) {
      const Index row = stored_row(x_, first + i);
      weights_(row, 0) = curvature[i];
      residuals_(row, 0) = score[i];
    }
  }

  /// Returns half the deviance, and leaves the working weights and residuals.
  double evaluate(const Values& eta, Information information) {
    DoubleDouble loss;
    pearson_ = 0;
    for_each_panel(
        rows_, eta.data(),
        [&](Index first, const RowArrays& arrays) {
          const Discrepancy found = model_->evaluate(arrays, information);
          keep(first, arrays, 1e10 * unit_);
          return found;
        },
        [&](const Discrepancy& found) { loss += found.loss, pearson_ += found.pearson; });
    return std::isfinite(loss.high) ? loss.high : HUGE_VAL;
  }

  void predict(const Point& point, Values& eta) const {
    const std::span<const double> center(absorption_.origin.data(), x_.width());
    leastwise::predict(x_, {center, {&point.level, 1}, point.slopes.data(), x_.width()},
                       eta.data());
    parallel_ranges(x_.rows, 1 << 14, [&](Index first, Index last) {
      for (Index f = 0; f < std::ssize(factors_); ++f) {
        const double* effects = point.effects.data() + offsets_[f];
        for (Index i = first; i < last; ++i)
          eta(i, 0) += effects[factors_[f].codes[stored_row(x_, i)]];
      }
    });
  }

  Point newton_step(double tolerance) {
    const Index p = x_.width();
    absorption_.origin[p] = absorption_.size[p] = 0;
    for (Index l = 0; l < offsets_.back(); ++l) absorption_.effects(p + 1, l) = 0;
    const Dataset data = working_rows();
    graph_ = {};
    graph_ = level_graph(data, factors_);
    Effects effects = effects_of(absorption_, factors_);
    absorption_ = absorber_.absorb(graph_, level_sums(residualised(data, effects), factors_),
                                   &absorption_, tolerance);
    effects = effects_of(absorption_, factors_);
    ExtendedMoments moments = compute_moments<DoubleDouble>(residualised(data, effects));
    for (const Index j : aliased_) {
      for (Index i = 0; i <= p; ++i) moments.products(std::max(i, j), std::min(i, j)) = 0;
      moments.mean[j] = 0;
    }
    within_size_.resize(p + 1);
    for (Index j = 0; j <= p; ++j)
      within_size_[j] =
          std::sqrt(moments.products(j, j).high / moments.weight.high) / moments.scale[j];
    within_ = least_squares(std::move(moments), absorption_);
    return point_of(absorption_, within_);
  }

  /// Halves the step until the loss falls. `trial_` holds the predictors at its first length.
  /// A `trusted` one descends, whatever rounding suggests.
  bool line_search(const Point& step, double length, bool trusted, int most_trials = 60) {
    for (int trial = 0; trial < most_trials; ++trial, length /= 2) {
      Point moved = point_.plus(length, step);
      if (trial > 0) predict(moved, trial_);
      const double loss = evaluate(trial_, Information::observed);
      if (loss == HUGE_VAL || !(trusted || loss <= loss_ + 1e-12 * std::abs(loss_))) continue;
      point_ = std::move(moved);
      loss_ = loss;
      std::swap(eta_, trial_);
      return true;
    }
    return false;
  }

  /// Leaves each row's margin along `direction` in `trial_`.
  void find_margins(const Point& direction) {
    predict(direction, trial_);
    sum_over(rows_, trial_.data(), [&](Index first, const RowArrays& arrays) {
      model_->margins(arrays);
      std::copy_n(arrays.score, arrays.rows, trial_.data() + first);
      return 0.0;
    });
  }

  /// A direction of recession leaves the overlapping rows alone. So this removes from `direction`
  /// all that the rows with margins under `level` see of it, and looks at what is left.
  void look_for_separation(Point direction, double level, bool thorough) {
    find_margins(direction);
    const auto [least, greatest] = std::minmax_element(trial_.data(), trial_.data() + x_.rows);
    if (*greatest <= level || (!thorough && *least < -0.05 * std::min(*greatest, 1.0))) return;
    if (*least > 0) throw PerfectRows{{}, columns_in(direction, *greatest)};
    std::vector<std::uint8_t> overlaps(x_.rows);
    Values values(weights_.size(), 1);
    for (std::vector<Index> overlap;; level = std::min(level, 1e-3)) {
      const std::size_t before = std::exchange(overlap, {}).size();
      double margin = 0;
      for (Index i = 0; i < x_.rows; ++i) {
        overlaps[i] |= trial_(i, 0) <= level;
        if (overlaps[i]) overlap.push_back(stored_row(x_, i));
        margin = std::max(margin, trial_(i, 0));
      }
      if (std::ssize(overlap) == x_.rows) return;
      if (overlap.size() == before) {
        const bool by_effects = overlap_aliased_ == aliased_;
        throw PerfectRows{overlap,
                          by_effects ? std::vector<Index>{} : columns_in(direction, margin)};
      }
      predict(direction, trial_);
      for (Index i = 0; i < x_.rows; ++i) values(stored_row(x_, i), 0) = trial_(i, 0);
      const Dataset data = with_rows(Dataset::of(x_, values.data()), overlap);
      Absorber absorber;
      Absorption absorption;
      const LeastSquaresFit fit = regress(data, level_graph(data, factors_), absorber, absorption);
      overlap_aliased_ = fit.aliased;
      Point seen = point_of(absorption, fit);
      for (Index j = 0; j < x_.width(); ++j)
        seen.level += (absorption_.origin[j] - absorption.origin[j]) * seen.slopes[j];
      direction = direction.plus(-1, seen);
      find_margins(direction);
    }
  }

  std::vector<Index> columns_in(const Point& direction, double margin) const {
    std::vector<Index> columns;
    for (Index j = 0; j < x_.width(); ++j)
      if (std::abs(direction.slopes[j]) * absorption_.spread[j] > 1e-7 * margin)
        columns.push_back(j);
    return columns;
  }

  /// Here and in `digits`, `trial_` holds the predictor of the mean.
  double null_deviance(const Family& family) {
    if (!rows_.offset) return 2 * evaluate(trial_, Information::observed);
    GlmRows flat = rows_;
    flat.data.table.columns = {flat.data.table.columns.back()};
    return glm(flat, {family}).deviance;
  }

  /// An error of norm δ in the working residuals moves a slope by at most δ times its unit error.
  double digits() const {
    const Index p = x_.width();
    double amplification = 0, size = 0, column_error = 0,
           predictor = std::abs(point_.level) + unit_;
    for (Index j = 0; j < p; ++j) {
      if (std::isnan(within_.unit_errors[j])) continue;
      amplification =
          std::hypot(amplification, within_.unit_errors[j] * within_.root_weight * within_size_[j]);
      size = std::hypot(size, point_.slopes[j] * within_size_[j]);
      column_error = std::max(
          column_error, (absorption_.error[j] * absorption_.error[p] +
                         (absorption_.rounding[j] + 4 * rounding_unit<double> * within_size_[j]) *
                             within_size_[p]) /
                            within_size_[j]);
      predictor += std::abs(point_.slopes[j]) *
                   (absorption_.origin[j] == 0 ? absorption_.size[j] : absorption_.spread[j]);
    }
    if (amplification == 0) return 15;
    const double error = 4 * last_step_ +
                         16 * rounding_unit<double> * (predictor + largest_gap(eta_, trial_)) +
                         amplification * column_error;
    return digits_within(amplification * error / size);
  }

  const GlmRows& rows_;
  Factors factors_;
  std::vector<Index> offsets_;
  Table x_;
  std::unique_ptr<const RowModel> model_;
  Values eta_, trial_;          ///< By row in use.
  Values weights_, residuals_;  ///< By stored row.
  double weight_ = 0, mean_ = 0, unit_ = 1;

  Point point_;
  double loss_ = 0, pearson_ = 0, last_step_ = 0;
  Index iterations_ = 1;

  LevelGraph graph_;
  Absorber absorber_;
  Absorption absorption_;
  LeastSquaresFit within_;
  std::vector<double> within_size_;
  std::vector<Index> aliased_, overlap_aliased_;
  NullSpace null_space_;
};

void fit_rows(const GlmRows& rows, Factors factors, const GlmOptions& options,
              AbsorbedGlmFit& result) {
  Family family = options.family;
  Iteration iteration(rows, factors, family);
  if (options.estimate_theta)
    result.fit.theta_error = estimate_shape([&](double theta) {
                               family.parameter = theta;
                               iteration.set_family(family);
                               iteration.maximize();
                               return iteration.shape(theta);
                             }).error;
  else
    iteration.maximize();
  std::move(iteration).finish(family, result);
}

}  // namespace

AbsorbedGlmFit glm(GlmRows rows, Factors factors, const GlmOptions& given, bool drop_separated) {
  GlmOptions options = given;
  if (options.estimate_theta) options.family.parameter = HUGE_VAL;
  const auto model = RowModel::of(options.family);
  if (options.firth || model->traits().predictors != 1 || rows.data.responses != 1 ||
      factors.empty())
    throw std::invalid_argument("Fixed effects need one response, and a plain likelihood.");
  check_levels(rows.data.table, factors);

  AbsorbedGlmFit result;
  const auto narrow = [&](std::vector<Index> kept) {
    if (kept.empty())
      throw std::invalid_argument(
          "No rows are left: in every level there is only one, or the effect fits them perfectly.");
    rows.data = with_rows(std::move(rows.data), result.rows = std::move(kept));
  };
  const auto count_rows = [&] {
    const std::vector<double> copies = copies_of(rows);
    return rows.copies ? static_cast<Index>(std::reduce(copies.begin(), copies.end()))
                       : rows.data.rows();
  };
  for (;;) {
    InformativeRows found =
        informative_rows(rows.data.table, factors, sides_of(rows, *model), copies_of(rows));
    result.singletons += found.singletons;
    result.perfect += found.perfect;
    if (found.singletons + found.perfect > 0) narrow(std::move(found.rows));
    try {
      fit_rows(rows, factors, options, result);
      return result;
    } catch (PerfectRows& perfect) {
      if (!perfect.columns.empty() && (!drop_separated || perfect.others.empty()))
        throw Separated({perfect.columns, perfect.others.empty(), {}, 0});
      const Index before = count_rows();
      narrow(std::move(perfect.others));
      (perfect.columns.empty() ? result.perfect : result.separated) += before - count_rows();
      result.separating.insert(result.separating.end(), perfect.columns.begin(),
                               perfect.columns.end());
    }
  }
}

}  // namespace leastwise
