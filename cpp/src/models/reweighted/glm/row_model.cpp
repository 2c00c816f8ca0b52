// The register of families and links.
#include "models/reweighted/glm/families/binomial.hpp"
#include "models/reweighted/glm/families/gamma.hpp"
#include "models/reweighted/glm/families/gaussian.hpp"
#include "models/reweighted/glm/families/multinomial.hpp"
#include "models/reweighted/glm/families/negative_binomial.hpp"
#include "models/reweighted/glm/families/poisson.hpp"
#include "models/reweighted/glm/families/tweedie.hpp"
#include "models/reweighted/glm/links/cloglog.hpp"
#include "models/reweighted/glm/links/identity.hpp"
#include "models/reweighted/glm/links/log.hpp"
#include "models/reweighted/glm/links/logit.hpp"
#include "models/reweighted/glm/links/probit.hpp"
#include "models/reweighted/glm/links/reciprocal.hpp"
#include "models/reweighted/glm/scalar_model.hpp"
#include "runtime/parallel.hpp"

namespace leastwise {
namespace reweighted {
namespace {

template <class... Links, class Distribution>
std::unique_ptr<const RowModel> linked(Distribution distribution, const Family& family) {
  std::unique_ptr<const RowModel> model;
  ((family.link == Links::name &&
    (model = std::make_unique<ScalarModel<Distribution, Links>>(distribution))) ||
   ...);
  if (!model)
    throw std::invalid_argument("The " + family.name + " family has no " + family.link + " link.");
  return model;
}

}  // namespace

std::unique_ptr<const RowModel> RowModel::of(const Family& family) {
  const auto& [name, link, parameter] = family;
  if (name == "gaussian") return linked<Identity, Log, Reciprocal>(Gaussian{}, family);
  if (name == "binomial") return linked<Logit, Probit, Cloglog>(Binomial{}, family);
  if (name == "poisson" || (name == "tweedie" && parameter == 1) ||
      (name == "negative_binomial" && parameter == HUGE_VAL))
    return linked<Log>(Poisson{}, family);
  if (name == "gamma" || (name == "tweedie" && parameter == 2))
    return linked<Log, Identity, Reciprocal>(Gamma{}, family);
  if (name == "negative_binomial") return linked<Log>(NegativeBinomial(parameter), family);
  if (name == "tweedie") return linked<Log>(Tweedie(parameter), family);
  if (name == "multinomial" && (link == "logit" || link == "softmax"))
    return multinomial_model(static_cast<Index>(parameter), link == "logit");
  throw std::invalid_argument("There is no " + name + " family with a " + link + " link.");
}

}  // namespace reweighted

Index linear_predictors(const Family& family) {
  return reweighted::RowModel::of(family)->traits().predictors;
}

void glm_figures(const Family& family, RowFigure figure, const double* y, const double* predictors,
                 double* out, Index count) {
  const auto model = reweighted::RowModel::of(family);
  const Index width = model->traits().predictors;
  const Index written = figure == RowFigure::deviance || figure == RowFigure::margin ? 1 : width;
  constexpr Index length = 256;
  parallel_ranges(count, 64 * length, [&](Index begin, Index end) {
    const Panel panel(length, 1 + 2 * width);
    for (Index first = begin; first < end; first += length) {
      const PanelView view = panel.view(std::min(length, end - first));
      fill_column(view, 0, y + first);
      for (Index k = 0; k < width; ++k) fill_column(view, 1 + k, predictors + k * count + first);
      const reweighted::RowArrays rows{view.rows, view.column(0), nullptr,
                                       nullptr,   view.column(1), view.column(1 + width),
                                       nullptr,   view.stride};
      figure == RowFigure::margin ? model->margins(rows) : model->figures(rows, figure);
      for (Index k = 0; k < written; ++k)
        std::copy_n(view.column(1 + width + k), view.rows, out + k * count + first);
    }
  });
}

}  // namespace leastwise
