// Each lane of the vectors works through a segment of windows. No row is ever subtracted, so an
// outlier's rounding leaves with it. Segments in which float64 leaves a doubt are done again in
// double-double.
#include "leastwise/rolling.hpp"

#include "kernels/double_double.hpp"
#include "kernels/noise.hpp"
#include "kernels/survey.hpp"
#include "models/rolling/cores.hpp"
#include "models/rolling/decayed_errors.hpp"
#include "models/rolling/window_sums.hpp"
#include "models/selections.hpp"
#include "runtime/parallel.hpp"

namespace leastwise::rolling {
namespace {

using simd::Bits;
using simd::lanes;
using simd::Vec;

/// What all threads share.
struct Job {
  Job(const Dataset& data, const Windows& windows, const RollingOptions& options,
      const RollingResults& out)
      : data(data),
        options(options),
        out(out),
        schedule(windows, data.rows()),
        scales(data),
        problem{options.intercept, column_noise(data.table)} {
    const double y_scale = scales.columns.back();
    if (options.intercept) units.push_back(1 / y_scale);
    problem.relative_penalty = options.standardize ? options.penalty : 0;
    for (Index j = 0; j < data.predictors(); ++j) {
      const double scale = scales.columns[j];
      units.push_back(scale / y_scale);
      if (options.penalty > 0)
        problem.penalties.push_back(options.standardize ? 0 : options.penalty * scale * scale);
    }
  }

  const Dataset& data;
  const RollingOptions& options;
  const RollingResults& out;
  Schedule schedule;
  LaneScales scales;
  LaneProblem problem;
  std::vector<double> units;  ///< Of each term's coefficient.
};

/// A segment, with the sums of its core if that is long.
struct Task {
  Index stored;  ///< Where its first row is.
  Segment* segment;
  const double* core;
};

/// One thread's working space.
template <class Number>
class Worker {
 public:
  using Sums = WindowSums<Number>;

  /// `depth` is the most windows that a segment has.
  Worker(const Job& job, Index width, Index depth)
      : job_(job),
        width_(width),
        rows_(job.data, job.scales),
        solver_(job.problem, width),
        decayed_errors_(job.schedule.decays() ? width - 1 : 0),
        prefix_{nullptr, width, job.schedule.decays()},
        memory_(((depth + 3) * prefix_.words() + 4 * width) * lanes) {
    gaps_ = reinterpret_cast<Number*>(memory_.data());
    results_ = reinterpret_cast<Vec*>(memory_.data()) + 2 * width;
    prefix_.memory = results_ + 2 * width;
  }

  /// Fits up to `lanes` segments.
  void fit(std::span<const Task> tasks) {
    lay_out(tasks);
    rows_.clear();
    const auto push = [&](Bits positions) { rows_.push(positions); };
    for (Index k = depth_; k-- > 0;) walk(begins_[k], begins_[k + 1], push);
    for (Index k = 0; k < depth_; ++k) walk(ends_[k + 1], ends_[k + 2], push);
    sum_suffixes(tasks);
    slide(tasks);
    if (rows_.met_infinity()) survey(job_.data.table, Gaps::allow);
  }

 private:
  /// Window k runs from `begins_[k]` to `ends_[k + 1]`, and belongs to the rows from `ends_[k]` on.
  /// A lane that has no windows left stands still.
  void lay_out(std::span<const Task> tasks) {
    depth_ = 0;
    counts_ = Bits{};
    for (const Task& task : tasks) depth_ = std::max(depth_, task.segment->windows);
    std::fill_n(begins_, depth_ + 1, Bits{});
    std::fill_n(ends_, depth_ + 2, Bits{});
    const Schedule schedule = job_.schedule;
    for (int lane = 0; lane < std::ssize(tasks); ++lane) {
      const Segment segment = *tasks[lane].segment;
      counts_[lane] = segment.windows;
      ends_[0][lane] = segment.fresh;
      Range window = segment.first;
      for (Index k = 0; k <= depth_; ++k) {
        begins_[k][lane] = std::min(window.begin, segment.core);
        ends_[k + 1][lane] = window.end;
        if (k < segment.windows && window.end < segment.series.end)
          window = schedule.next(window, segment.series.end);
      }
      begins_[depth_][lane] = tasks[lane].core ? segment.core : segment.first.end;
      if (segment.fresh == segment.series.begin)
        for (Index row = segment.fresh; row < segment.first.end; ++row)
          job_.out.forecasts[stored_row(job_.data.table, row)] = not_a_number;
    }
  }

  LEASTWISE_INLINE Vec decay(Bits positions) const {
    return decay_of(job_.schedule, positions, ends_[1] - 1);
  }

  /// Adds up each window's rows as far as the end of the core, from the last window backwards.
  void sum_suffixes(std::span<const Task> tasks) {
    Sums sums = prefix_ + 2;
    sums.clear();
    for (int lane = 0; lane < std::ssize(tasks); ++lane)
      if (const double* core = tasks[lane].core)
        for (Index k = 0; k < sums.words(); ++k) sums.memory[k][lane] = core[k];
    for (Index k = depth_; k-- > 0;) {
      const Sums grown = sums + 1;
      walk(begins_[k], begins_[k + 1], [&](Bits positions) {
        LaneRows::Step row = rows_.next();
        rows_.clean(row);
        grown.set_with_row(sums, row, decay(positions), gaps_);
        sums.memory = grown.memory;
      });
      suffixes_[k] = sums.memory;
    }
  }

  void slide(std::span<const Task> tasks) {
    const Sums window = prefix_ + 1;
    const auto least_rows = static_cast<double>(job_.options.least_rows);
    const bool penalized = job_.options.penalty > 0;
    const double y_unit = 1 / job_.scales.columns.back();
    Bits doubtful{}, singular{};
    prefix_.clear();
    for (Index k = 0; k < depth_; ++k) {
      if (width_ > 32) check_interrupt();
      window.set_merged({suffixes_[k], width_, window.decays}, prefix_, gaps_);
      const Bits active = k < counts_;
      const Vec count = window.moments().count();
      const Bits wanted = active & (count >= least_rows) & (count > 0);
      Bits fitted{};
      if (simd::any(wanted)) {
        solver_.solve(window.moments());
        const Bits too_few = count < static_cast<double>(terms());
        const Bits failed = penalized ? Bits{} : solver_.singular | too_few;
        fitted = wanted & ~failed;
        doubtful |= wanted & solver_.doubtful & (penalized ? ~Bits{} : ~too_few);
        singular += wanted & failed & (ends_[k + 1] - ends_[k]);
      }
      write(k, window, fitted, active);
      walk(ends_[k + 1], ends_[k + 2], [&](Bits positions) {
        LaneRows::Step row = rows_.next();
        const Vec value = solver_.predict(window.moments(), row.values, row.stride) * y_unit;
        const Vec forecast = fitted ? value : simd::broadcast(not_a_number);
        for (int lane = 0; lane < lanes; ++lane)
          if (positions[lane] != LaneRows::none)
            job_.out.forecasts[stored_row(job_.data.table, positions[lane])] = forecast[lane];
        rows_.clean(row);
        prefix_.set_with_row(prefix_, row, decay(positions), gaps_);
      });
    }
    for (int lane = 0; lane < std::ssize(tasks); ++lane) {
      tasks[lane].segment->doubtful = doubtful[lane];
      tasks[lane].segment->singular = singular[lane];
    }
  }

  Index terms() const { return width_ - 1 + job_.options.intercept; }

  LEASTWISE_INLINE void write(Index k, const Sums& window, Bits fitted, Bits active) {
    const bool intercept = job_.options.intercept;
    const Index p = width_ - 1, terms = p + intercept;
    const Vec count = window.moments().count(), nothing = simd::broadcast(not_a_number);
    Vec *const coefficients = results_, *const errors = results_ + width_;
    if (job_.options.penalty > 0) {
      std::fill_n(errors, terms, nothing);
    } else if (window.decays) {
      decayed_errors_.find(solver_, window.moments(), window.twice_decayed(), intercept, errors);
    } else {
      const Vec noise = solver_.residual_squares / (count - static_cast<double>(terms));
      errors[0] = noise * solver_.bias_variance;
      for (Index j = 0; j < p; ++j) errors[intercept + j] = noise * solver_.variance(j);
    }
    coefficients[0] = simd::rounded(solver_.bias);
    for (Index j = 0; j < p; ++j) coefficients[intercept + j] = simd::rounded(solver_.slope(j));
    for (Index j = 0; j < terms; ++j) {
      const Vec unit = fitted ? simd::broadcast(job_.units[j]) : nothing;
      coefficients[j] *= unit;
      errors[j] = simd::sqrt(errors[j]) * unit;
    }
    const Vec explained = 1 - solver_.residual_squares / solver_.total_squares;
    const Vec r2 = fitted ? (explained < 0 ? Vec{} : explained) : nothing;
    const Bits rows = __builtin_convertvector(count, Bits);

    const RollingResults out = job_.out;
    const Index* const selection = job_.data.table.selection;
    for (int lane = 0; lane < lanes; ++lane) {
      if (!active[lane]) continue;
      for (Index row = ends_[k][lane], end = ends_[k + 1][lane]; row < end; ++row) {
        const Index stored = selection ? selection[row] : row;
        double* const coefficient = out.coefficients + stored * terms;
        double* const error = out.errors + stored * terms;
        for (Index j = 0; j < terms; ++j)
          coefficient[j] = coefficients[j][lane], error[j] = errors[j][lane];
        out.r2[stored] = r2[lane];
        out.rows[stored] = rows[lane];
      }
    }
  }

  const Job& job_;
  Index width_;
  LaneRows rows_;
  LaneSolver<Number> solver_;
  DecayedErrors<Number> decayed_errors_;
  Sums prefix_;  ///< The whole window follows it, and then the suffixes.
  Scratch memory_;
  Number* gaps_;
  Vec* results_;
  Index depth_ = 0;
  Bits counts_{};
  Bits begins_[longest_run + 1];
  Bits ends_[longest_run + 2];
  Vec* suffixes_[longest_run];
};

template <class Number>
void fit_segments(const Job& job, const std::vector<Segment*>& segments) {
  const Index width = job.data.table.width();
  using Scalar = std::conditional_t<simd::is_wide<Number>, simd::Wide<double>, double>;
  const Matrix<double> cores = sum_cores<Scalar>(job.data, job.scales, job.schedule, segments);
  std::vector<Task> tasks;
  tasks.reserve(segments.size());
  Index depth = 0, next_core = 0;
  for (Segment* segment : segments) {
    tasks.push_back({stored_row(job.data.table, segment->fresh), segment,
                     has_long_core(*segment) ? cores.column(next_core++) : nullptr});
    depth = std::max(depth, segment->windows);
  }
  // Where a panel is stored date by date, neighbouring lanes then share cache lines.
  if (job.data.table.selection) std::ranges::sort(tasks, {}, &Task::stored);
  const Index share = lanes * std::max<Index>(1, 40'000 / (depth * width * width));
  parallel_ranges(std::ssize(tasks), share, [&](Index first, Index last) {
    Worker<Number> worker(job, width, depth);
    for (; first < last; first += lanes) {
      check_interrupt();
      worker.fit(std::span(tasks).subspan(first, std::min<Index>(lanes, last - first)));
    }
  });
}

}  // namespace
}  // namespace leastwise::rolling

namespace leastwise {

Index rolling_least_squares(const Dataset& data, const Windows& windows,
                            const RollingOptions& options, const RollingResults& out) {
  using namespace rolling;
  if (data.responses != 1) throw std::invalid_argument("A rolling fit takes one response.");
  if (!(options.penalty >= 0 && options.penalty < HUGE_VAL))
    throw std::invalid_argument("The penalty must be finite and not negative.");
  const Index width = data.table.width();
  const auto sums = static_cast<double>(triangle(width) * 2 * sizeof(double));
  require_memory(sums * static_cast<double>(lanes * std::min(longest_run, data.rows()) +
                                            3 * data.rows() / longest_run),
                 "the windows' sums of products");
  const Job job(data, windows, options, out);
  std::vector<Segment> segments = job.schedule.segments();
  std::vector<Segment*> open;
  for (Segment& segment : segments) open.push_back(&segment);
  if (!open.empty()) fit_segments<Vec>(job, open);
  std::erase_if(open, [](const Segment* segment) { return !segment->doubtful; });
  if (!open.empty()) fit_segments<simd::Wide<Vec>>(job, open);
  Index singular = 0;
  for (const Segment& segment : segments) singular += segment.singular;
  return singular;
}

}  // namespace leastwise
