#include <atomic>
#include <memory>
#include <numeric>

#include "kernels/double_double.hpp"
#include "kernels/survey.hpp"
#include "kernels/sweep.hpp"
#include "leastwise/grouped.hpp"
#include "models/selections.hpp"

namespace leastwise {

void predict_by_group(const Table& x, std::span<const std::int32_t> groups, const LinearFunction& h,
                      double* out) {
  const Index p = x.width(), count = std::ssize(h.level);
  if (std::ssize(groups) != x.rows ||
      std::any_of(groups.begin(), groups.end(), [=](std::int32_t g) { return g >= count; }))
    throw std::invalid_argument("Each row needs one of the fit's groups.");
  const Reader reader(x);
  std::atomic<bool> finite = true;
  Sweep(x.rows, p, static_cast<double>(16 * p)).for_each([&](const Chunk& chunk) {
    const Panel panel(chunk.panel_rows, p);
    chunk.for_each_panel([&](Index first, Index rows) {
      const PanelView view = panel.view(rows);
      reader.read(first, view);
      for (Index i = 0; i < rows; ++i) {
        const Index g = groups[first + i];
        double sum = 0;
        for (Index j = 0; g >= 0 && j < p; ++j)
          sum += (view.column(j)[i] - h.center[g * p + j]) * h.slopes[g * h.slope_stride + j];
        out[first + i] = g < 0 ? not_a_number : h.level[g] + sum;
        if (!std::isfinite(out[first + i])) finite = false;
      }
    });
  });
  if (!finite) survey(x, Gaps::allow);
}

void estimable_by_group(const Table& x, std::span<const std::int32_t> groups, const GroupedFit& fit,
                        bool* out) {
  if (std::ssize(groups) != x.rows) throw std::invalid_argument("Each row needs a group.");
  std::fill_n(out, x.rows, true);
  // Each group's rows are listed at its first vector.
  const std::vector<Index>& owners = fit.null_groups;
  std::vector<std::vector<Index>> members(owners.size());
  for (Index i = 0; i < x.rows; ++i) {
    const auto first = std::ranges::lower_bound(owners, groups[i]);
    if (first != owners.end() && *first == groups[i]) members[first - owners.begin()].push_back(i);
  }
  std::vector<Index> same(fit.center.rows());
  std::iota(same.begin(), same.end(), 0);
  for (Index first = 0; first < std::ssize(owners); ++first) {
    std::vector<Index> stored = members[first];
    if (stored.empty()) continue;
    check_interrupt();
    NullSpace own;
    for (Index k = first; k < std::ssize(owners) && owners[k] == owners[first]; ++k)
      own.append(fit.null_space, k, same);
    for (Index& row : stored) row = stored_row(x, row);
    const auto found = std::make_unique<bool[]>(stored.size());
    estimable_rows({std::ssize(stored), x.columns, stored.data()}, own, found.get());
    for (std::size_t i = 0; i < stored.size(); ++i) out[members[first][i]] = found[i];
  }
}

}  // namespace leastwise
