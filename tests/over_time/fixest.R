# Writes fixest.json: fixest's lags, and its errors for a panel with gaps.
# Run from this folder with `Rscript fixest.R`. It needs fixest, plm, nlme and jsonlite.
library(fixest)
source("tables.R")

plain <- ssc(K.exact = TRUE, K.adj = FALSE, G.adj = FALSE)
figures <- function(formula) {
  fit <- feols(formula, firms, panel.id = ~ firm + year, notes = FALSE)
  list(coef = unname(coef(fit)), n = nobs(fit),
       hac = as.vector(se(fit, vcov = NW(2), ssc = plain)),
       driscoll_kraay = as.vector(se(fit, vcov = DK(2), ssc = plain)),
       driscoll_kraay_p = as.vector(pvalue(fit, vcov = DK(2), ssc = plain)))
}

jsonlite::write_json(list(
  pooled = figures(log(emp) ~ log(wage) + log(capital)),
  within = figures(log(emp) ~ log(wage) + log(capital) | firm),
  lags = figures(d(emp, 1) ~ l(log(wage), 1) + d(capital, 2) + l(output, -1))
), "fixest.json", digits = NA, auto_unbox = TRUE, pretty = TRUE)
