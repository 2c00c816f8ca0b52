#include <atomic>

#include "kernels/double_double.hpp"
#include "kernels/survey.hpp"
#include "kernels/sweep.hpp"
#include "leastwise/grouped.hpp"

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

}  // namespace leastwise
