#include "leastwise/marginal.hpp"

#include <deque>

#include "kernels/gram.hpp"
#include "kernels/row_products.hpp"
#include "kernels/sweep.hpp"
#include "models/matrix_sums.hpp"
#include "models/reweighted/glm/links/cloglog.hpp"
#include "models/reweighted/glm/links/identity.hpp"
#include "models/reweighted/glm/links/log.hpp"
#include "models/reweighted/glm/links/logit.hpp"
#include "models/reweighted/glm/links/probit.hpp"
#include "models/reweighted/glm/links/reciprocal.hpp"
#include "models/reweighted/glm/row_model.hpp"

namespace leastwise {
namespace {

using simd::Vec;

/// Fills three columns: the mean at each of `eta`, and its first and second derivatives.
using Curve = void (*)(const PanelView& eta, const PanelView& out);

template <class Link>
void trace(const PanelView& eta, const PanelView& out) {
  for (Index i = 0; i < padded(eta.rows); i += simd::lanes) {
    const auto at = Link::at(simd::load(eta.data + i));
    Vec mean, slope, bend = {};
    if constexpr (requires { at.success; }) {
      mean = at.success.chance, slope = mean * at.success.rate;
      bend = slope * at.success.rate - mean * at.success.bend;
    } else {
      mean = at.value, slope = at.slope;
      if (!std::is_same_v<Link, reweighted::Identity>) bend = slope * at.rate + mean * at.bend;
    }
    simd::store(out.column(0) + i, mean);
    simd::store(out.column(1) + i, slope);
    simd::store(out.column(2) + i, bend);
  }
}

template <class... Links>
Curve curve_among(const std::string& link) {
  Curve found = nullptr;
  if (!((link == Links::name && (found = trace<Links>)) || ...))
    throw std::invalid_argument("There are no marginal effects under the " + link + " link.");
  return found;
}

Curve curve_of(const std::string& link) {
  using namespace reweighted;
  return curve_among<Identity, Log, Reciprocal, Logit, Probit, Cloglog>(link);
}

/// What stays the same from panel to panel.
struct Plan {
  struct Part {
    const Setting& setting;
    Reader reader;
    Matrix<double> slopes;  ///< Those of the setting's columns.
  };
  struct Run {
    Index first, count;
  };

  Plan(const FittedRows& rows, const Family& family, std::span<const Change> changes)
      : rows(rows),
        changes(changes),
        model(reweighted::RowModel::of(family)),
        outputs(model->traits().predictors),
        curve(outputs == 1 ? curve_of(family.link) : nullptr),
        width(rows.x.width()),
        is_linear(family.link == "identity"),
        reader(rows.x, rows.center) {
    for (const Change& change : changes) {
      std::vector<bool> is_kept(width, !is_linear);
      for (const Index j : change.removed) is_kept.at(j) = false;
      auto& runs = kept.emplace_back();
      for (Index j = 0; j < width; ++j) {
        if (!is_kept[j]) continue;
        if (j == 0 || !is_kept[j - 1]) runs.push_back({j, 0});
        ++runs.back().count;
      }
      for (const Setting& setting : change.settings) add_part(setting);
    }
  }

  void add_part(const Setting& setting) {
    const Index count = setting.values.width();
    const auto exists = [&](Index j) { return j >= 0 && j < width; };
    if (count != std::ssize(setting.columns) || !std::ranges::all_of(setting.columns, exists))
      throw std::invalid_argument("A setting does not match the design.");
    Matrix<double> slopes(count, outputs);
    for (Index m = 0; m < outputs; ++m)
      for (Index j = 0; j < count; ++j) slopes(j, m) = rows.slopes[m * width + setting.columns[j]];
    parts.push_back({setting, Reader(setting.values), std::move(slopes)});
    widest = std::max(widest, count);
  }

  /// Fills `out` as a `Curve` does, or else with the chance of each class.
  void means(const PanelView& eta, const PanelView& out) const {
    if (curve) return curve(eta, out);
    model->figures({eta.rows, eta.data, nullptr, nullptr, eta.data, out.data, nullptr, eta.stride},
                   RowFigure::mean);
  }

  MarginalSums zeros() const {
    const Index count = std::ssize(parts) * outputs;
    return {0, {outputs, std::ssize(parts)}, {1 + width, count * outputs}};
  }

  const FittedRows& rows;
  std::span<const Change> changes;
  std::unique_ptr<const reweighted::RowModel> model;
  Index outputs;
  Curve curve;
  Index width;
  bool is_linear;
  Reader reader;
  std::deque<Part> parts;
  std::vector<std::vector<Run>> kept;  ///< The columns that each change leaves as they are.
  Index widest = 0;
};

/// Adds up one chunk, a panel at a time.
class Summer {
 public:
  Summer(const Plan& plan, Index capacity)
      : plan_(plan),
        k_(plan.outputs),
        pairs_(k_ * k_),
        block_(std::max<Index>(1, 12 / pairs_)),
        x_(capacity, plan.is_linear ? 0 : plan.width),
        own_(capacity, plan.widest),
        weight_(capacity, 1),
        eta_(capacity, k_),
        rest_(capacity, k_),
        step_(capacity, k_),
        fitted_(capacity, k_ + 2),
        changed_(capacity, k_ + 2),
        by_eta_(capacity, block_ * pairs_),
        by_step_(capacity, pairs_),
        own_sums_(plan.widest, pairs_),
        sums(plan.zeros()) {}

  void add(Index first, Index rows) {
    read(first, rows);
    Index place = 0;
    for (std::size_t c = 0; c < plan_.changes.size(); ++c) {
      const Change& change = plan_.changes[c];
      if (!change.is_slope) remove(change.removed);
      for (const Index end = place + std::ssize(change.settings); place < end;) {
        const Index count = std::min(block_, end - place);
        const PanelView by_eta = by_eta_.view(rows).columns(0, count * pairs_);
        for (Index s = 0; s < count; ++s)
          add_setting(first, place + s, change.is_slope, by_eta.columns(s * pairs_, pairs_));
        for (const auto [column, length] : plan_.kept[c])
          add_cross(x_.view(rows).columns(column, length), by_eta,
                    &sums.gradients(1 + column, place * pairs_), 1 + plan_.width);
        place += count;
      }
    }
  }

 private:
  void read(Index first, Index rows) {
    const FittedRows& given = plan_.rows;
    rows_ = rows;
    const PanelView weight = weight_.view(rows), eta = eta_.view(rows);
    if (given.weights)
      read_column(given.x, *given.weights, first, rows, weight.data);
    else
      fill_column(weight, 0);
    sums.weight += total([](Index) { return simd::broadcast(1); });
    for (Index m = 0; m < k_; ++m)
      if (plan_.is_linear)
        std::fill_n(eta.column(m), padded(rows), 0.0);
      else
        fill_column(eta, m, given.predictors + m * given.x.rows + first);
    if (!plan_.is_linear) plan_.reader.read(first, x_.view(rows));
    plan_.means(eta, fitted_.view(rows));
  }

  /// Sets `rest_` to the predictors without these columns.
  void remove(const std::vector<Index>& columns) {
    for (Index m = 0; m < k_; ++m) {
      double* rest = rest_.view(rows_).column(m);
      std::copy_n(eta_.view(rows_).column(m), padded(rows_), rest);
      if (plan_.is_linear) continue;
      for (const Index j : columns) {
        const double slope = plan_.rows.slopes[m * plan_.width + j], center = plan_.rows.center[j];
        const double* x = x_.view(rows_).column(j);
        each([&](Index i) {
          simd::store(rest + i, simd::load(rest + i) - (simd::load(x + i) + center) * slope);
        });
      }
    }
  }

  /// Adds all but the kept columns' derivatives, for which it fills `by_eta`.
  void add_setting(Index first, Index place, bool is_slope, const PanelView& by_eta) {
    const Plan::Part& part = plan_.parts[place];
    const PanelView own = own_.view(rows_).columns(0, part.slopes.rows()), step = step_.view(rows_);
    if (own.width > 0) {
      part.reader.read(first, own);
      multiply(own, part.slopes.data(), own.width, step);
    } else {
      for (Index m = 0; m < k_; ++m) std::fill_n(step.column(m), padded(rows_), 0.0);
    }
    const PanelView by_step = is_slope ? by_step_.view(rows_) : by_eta;
    double* values = sums.values.column(place);
    is_slope ? add_slopes(values, by_eta, by_step) : add_means(values, by_eta);

    for (Index pair = 0; pair < pairs_; ++pair) {
      Vec sum = {};
      each([&](Index i) { sum += simd::load(by_eta.column(pair) + i); });
      sums.gradients(0, place * pairs_ + pair) += simd::sum(sum);
    }
    if (own.width == 0) return;
    std::fill_n(own_sums_.data(), own.width * pairs_, 0.0);
    add_cross(own, by_step, own_sums_.data(), own.width);
    for (Index pair = 0; pair < pairs_; ++pair)
      for (Index j = 0; j < own.width; ++j)
        sums.gradients(1 + part.setting.columns[j], place * pairs_ + pair) +=
            own_sums_.data()[pair * own.width + j];
  }

  void add_means(double* values, const PanelView& by_eta) {
    const PanelView eta = step_.view(rows_), rest = rest_.view(rows_), mean = changed_.view(rows_);
    for (Index m = 0; m < k_; ++m)
      each([&](Index i) { simd::store(eta.column(m) + i, at(eta, m, i) + at(rest, m, i)); });
    plan_.means(eta, mean);
    for (Index k = 0; k < k_; ++k) {
      values[k] += total([&](Index i) { return at(mean, k, i); });
      for (Index m = 0; m < k_; ++m)
        weigh(by_eta.column(k * k_ + m), [&](Index i) { return slope(mean, k, m, i); });
    }
  }

  void add_slopes(double* values, const PanelView& by_eta, const PanelView& by_step) {
    const PanelView mean = fitted_.view(rows_), step = step_.view(rows_);
    if (k_ == 1) {
      values[0] += total([&](Index i) { return at(mean, 1, i) * at(step, 0, i); });
      weigh(by_eta.data, [&](Index i) { return at(mean, 2, i) * at(step, 0, i); });
      weigh(by_step.data, [&](Index i) { return at(mean, 1, i); });
      return;
    }
    // Chance k changes at the rate pₖ (dₖ − Σ pₘ dₘ), so take that sum from each step d.
    each([&](Index i) {
      Vec typical = {};
      for (Index m = 0; m < k_; ++m) typical += at(mean, m, i) * at(step, m, i);
      for (Index m = 0; m < k_; ++m) simd::store(step.column(m) + i, at(step, m, i) - typical);
    });
    for (Index k = 0; k < k_; ++k) {
      values[k] += total([&](Index i) { return at(mean, k, i) * at(step, k, i); });
      for (Index m = 0; m < k_; ++m) {
        weigh(by_step.column(k * k_ + m), [&](Index i) { return slope(mean, k, m, i); });
        weigh(by_eta.column(k * k_ + m), [&](Index i) {
          return slope(mean, k, m, i) * at(step, k, i) -
                 at(mean, k, i) * at(mean, m, i) * at(step, m, i);
        });
      }
    }
  }

  /// The derivative of mean k by predictor m. Several predictors are those of a softmax.
  LEASTWISE_INLINE Vec slope(const PanelView& mean, Index k, Index m, Index i) const {
    return k_ == 1 ? at(mean, 1, i) : at(mean, k, i) * (double(k == m) - at(mean, m, i));
  }

  static LEASTWISE_INLINE Vec at(const PanelView& panel, Index j, Index i) {
    return simd::load(panel.column(j) + i);
  }

  template <class Visit>
  LEASTWISE_INLINE void each(const Visit& visit) const {
    for (Index i = 0, end = padded(rows_); i < end; i += simd::lanes) visit(i);
  }

  /// Rows of padding may be outside the link's range.
  LEASTWISE_INLINE Vec weighted(Vec value, Index i) const {
    const Vec w = at(weight_.view(rows_), 0, i);
    return w > 0 ? w * value : Vec{};
  }

  template <class Figure>
  LEASTWISE_INLINE void weigh(double* out, const Figure& figure) const {
    each([&](Index i) { simd::store(out + i, weighted(figure(i), i)); });
  }

  template <class Figure>
  LEASTWISE_INLINE double total(const Figure& figure) const {
    Vec sum = {};
    each([&](Index i) { sum += weighted(figure(i), i); });
    return simd::sum(sum);
  }

  const Plan& plan_;
  const Index k_, pairs_;
  const Index block_;  ///< How many settings share a product with the columns.
  Index rows_ = 0;
  Panel x_, own_, weight_, eta_, rest_;
  Panel step_;              ///< A setting's columns times their slopes.
  Panel fitted_, changed_;  ///< As `Plan::means` fills them.
  Panel by_eta_, by_step_;  ///< The weighted derivatives of each value, by each of those.
  Matrix<double> own_sums_;

 public:
  MarginalSums sums;
};

}  // namespace

MarginalSums marginal_sums(const FittedRows& rows, const Family& family,
                           std::span<const Change> changes) {
  const Plan plan(rows, family, changes);
  MarginalSums total = plan.zeros();
  const Index width = plan.width + plan.widest + 12 + 2 * plan.outputs * plan.outputs;
  Sweep sweep(rows.x.rows, width, static_cast<double>(total.gradients.size()));
  sweep.limit_chunks(64);
  sweep.reduce(
      [&](const Chunk& chunk) {
        Summer summer(plan, chunk.panel_rows);
        chunk.for_each_panel([&](Index first, Index count) { summer.add(first, count); });
        return std::move(summer.sums);
      },
      [&](const MarginalSums& part) {
        total.weight += part.weight;
        add_to(total.values, part.values);
        add_to(total.gradients, part.gradients);
      });
  return total;
}

}  // namespace leastwise
