#include "kernels/double_double.hpp"
#include "kernels/grouping.hpp"
#include "kernels/sweep.hpp"
#include "leastwise/grouped.hpp"
#include "models/covariance/bartlett_events.hpp"

namespace leastwise {
namespace {

using simd::lanes;
using simd::Vec;

/// As in the sandwich of one fit, a row whose leverage is this near 1 has no residual.
constexpr double least_slack = 1e-10;

class Influences {
 public:
  Influences(const GroupedFit& fit, const GroupRoots& roots, const InfluenceOptions& options)
      : fit_(fit),
        roots_(roots),
        options_(options),
        p_(fit.center.rows()),
        terms_(fit.coefficients.rows()),
        stride_(padded(terms_)),
        z_(stride_) {}

  /// The row's values are `step` apart.
  void find(const double* row, Index step, double weight, Index g, double* out) {
    const double length = fit_.residual_rms[g] * fit_.root_weight[g];
    if (!(length > 0)) return;
    const double* const center_root = roots_.values.column(g);
    const double* const root = center_root + stride_;
    const Index first = terms_ - p_;
    double residual = row[p_ * step] - fit_.level[g];
    std::copy_n(center_root, stride_, z_.data());
    for (Index j = 0; j < p_; ++j) {
      const double gap = row[j * step] - fit_.center(j, g);
      residual -= gap * fit_.coefficients(first + j, g);
      for (Index k = 0; k < stride_; k += lanes)
        simd::store(&z_[k], simd::multiply_add(simd::broadcast(gap),
                                               simd::load(root + (first + j) * stride_ + k),
                                               simd::load(&z_[k])));
    }
    const int power = options_.leverage_power;
    const double slack = 1 - weight * dot_z(z_.data());
    const bool is_lone = slack < least_slack;
    double score = weight * (residual / length);
    if (power > 0)
      score = is_lone ? std::sqrt(weight / static_cast<double>(fit_.rows[g] - fit_.rank[g]))
                      : score / (power == 2 ? slack : std::sqrt(slack));
    for (Index term = 0; term < terms_; ++term) {
      const double pull = dot_z(root + term * stride_) / fit_.unit_errors(term, g);
      const bool unknown = is_lone && power == 0 && weight * pull * pull > least_slack;
      out[term] = unknown ? not_a_number : score * pull;
    }
  }

 private:
  double dot_z(const double* values) const {
    Vec sum{};
    for (Index k = 0; k < stride_; k += lanes)
      sum = simd::multiply_add(simd::load(values + k), simd::load(&z_[k]), sum);
    return simd::sum(sum);
  }

  const GroupedFit& fit_;
  const GroupRoots& roots_;
  const InfluenceOptions& options_;
  Index p_;
  Index terms_;
  Index stride_;
  std::vector<double> z_;
};

}  // namespace

Matrix<double> influence_sums(const Dataset& data, const std::int32_t* groups,
                              const GroupedFit& fit, const GroupRoots& roots,
                              const std::int32_t* cells, Index count,
                              const InfluenceOptions& options) {
  const Index terms = fit.coefficients.rows(), width = data.table.width();
  if (width != fit.center.rows() + 1 || roots.values.columns() != fit.center.columns() ||
      roots.values.rows() != (terms + 1) * padded(terms))
    throw std::invalid_argument("The rows, the fit and its roots do not match.");
  check_groups(groups, data.rows(), fit.center.columns());
  check_groups(cells, data.rows(), count);
  Matrix<double> totals(terms, count);
  const Reader reader(data.table);
  Index next = 0;
  Sweep(data.rows(), width, static_cast<double>(16 * terms * padded(terms)))
      .reduce(
          [&](const Chunk& chunk) {
            Matrix<double> found(terms, chunk.last - chunk.first);
            Influences influences(fit, roots, options);
            const Panel panel(chunk.panel_rows, width + 1);
            chunk.for_each_panel([&](Index first, Index rows) {
              const PanelView view = panel.view(rows);
              double* const weights = view.column(width);
              reader.read(first, view.columns(0, width));
              if (data.weights) read_column(data.table, *data.weights, first, rows, weights);
              for (Index i = 0; i < rows; ++i)
                influences.find(view.data + i, view.stride, data.weights ? weights[i] : 1,
                                groups[first + i], found.column(first + i - chunk.first));
            });
            return found;
          },
          [&](const Matrix<double>& found) {
            for (Index i = 0; i < found.columns(); ++i, ++next) {
              const double repeats = options.frequency ? options.frequency[next] : 1;
              const double* const own = found.column(i);
              double* __restrict const total = totals.column(cells[next]);
              for (Index j = 0; j < terms; ++j)
                total[j] += repeats * own[j] * (options.squared ? own[j] : 1);
            }
          });
  return totals;
}

Matrix<double> bartlett_squares(const double* terms, Index height, const Timeline& timeline,
                                const Index* lags) {
  const Index count = std::ssize(timeline.ends);
  if (std::any_of(lags, lags + count, [](Index own) { return own < 0; }))
    throw std::invalid_argument("The lags must not be negative.");
  Matrix<double> totals(height, count);
  parallel_ranges(count, std::max<Index>(16, count / 64), [&](Index first, Index last) {
    std::vector<double> sums(height);
    for (Index s = first; s < last; ++s) {
      const Index begin = s ? timeline.ends[s - 1] : 0, end = timeline.ends[s];
      if (begin == end) continue;
      std::ranges::fill(sums, 0);
      double* __restrict const total = totals.column(s);
      for (BartlettEvents events(timeline, lags[s], begin, end); !events.done();) {
        const BartlettEvents::Event event = events.next();
        const double share = static_cast<double>(event.windows) / static_cast<double>(lags[s] + 1);
        const double* const entering = terms + event.entering * height;
        const double* const leaving = terms + event.leaving * height;
        for (Index j = 0; j < height; ++j) {
          sums[j] += (event.enters ? entering[j] : 0) - (event.leaves ? leaving[j] : 0);
          total[j] += share * sums[j] * sums[j];
        }
      }
    }
  });
  return totals;
}

}  // namespace leastwise
