# Writes reference.json: what R makes of real series and panels with gaps.
# Run from this folder with `Rscript reference.R`. It needs sandwich, plm, nlme and jsonlite.
suppressMessages({ library(sandwich); library(plm); library(nlme) })
source("tables.R")

errors <- function(covariance) unname(sqrt(diag(covariance)))

# sandwich takes rows as consecutive, so the missing days get scores of zero.
ozone_hac <- function(lag) {
  fit <- lm(Ozone ~ Temp + Wind, air)
  scores <- matrix(0, nrow(air), 3)
  scores[!is.na(air$Ozone), ] <- estfun(fit)
  padded <- structure(list(scores = scores), class = "padded")
  meat <- meatHAC(padded, weights = 1 - 0:lag / (lag + 1), adjust = FALSE) * nrow(air)
  bread <- summary(fit)$cov.unscaled
  errors(bread %*% meat %*% bread)
}
registerS3method("estfun", "padded", function(x, ...) x$scores)

panel_errors <- function(model) {
  fit <- plm(log(emp) ~ log(wage) + log(capital), firms, model = model, index = c("firm", "year"))
  list(coef = unname(coef(fit)), hac = errors(vcovNW(fit, maxlag = 2)),
       driscoll_kraay = errors(vcovSCC(fit, maxlag = 2)))
}

ar1 <- function(formula, table, form, method) {
  control <- glsControl(tolerance = 1e-12, msTol = 1e-14)
  fit <- gls(formula, table, corAR1(0.5, form = form), method = method, na.action = na.omit,
             control = control)
  list(coef = unname(coef(fit)), se = errors(vcov(fit)), sigma = fit$sigma,
       rho = unname(coef(fit$modelStruct$corStruct, unconstrained = FALSE)),
       loglik = as.numeric(logLik(fit)))
}

by_method <- function(...) list(reml = ar1(..., "REML"), ml = ar1(..., "ML"))

lagged <- plm(log(emp) ~ lag(log(emp), 1) + diff(log(wage)) + lag(capital, 2), firms,
              model = "pooling", index = c("firm", "year"))

jsonlite::write_json(list(
  ozone_hac = ozone_hac(4),
  pooled = panel_errors("pooling"),
  within = panel_errors("within"),
  lags = list(coef = unname(coef(lagged)), n = nobs(lagged)),
  ozone_ar1 = by_method(Ozone ~ Temp + Wind, air, ~t),
  firms_ar1 = by_method(log(output) ~ log(capital) + log(wage), firms, ~ year | firm),
  mares_ar1 = by_method(follicles ~ sin(2 * pi * Time), mares, ~ visit | Mare)
), "reference.json", digits = NA, auto_unbox = TRUE, pretty = TRUE)
