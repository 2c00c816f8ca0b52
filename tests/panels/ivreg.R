# AER::ivreg's results on the cases that make_reference.py writes out.
suppressMessages({library(AER); library(sandwich)})
paths <- commandArgs(trailingOnly = TRUE)
cases <- jsonlite::read_json(file.path(paths[1], "cases.json"))

report <- function(case, name) {
  d <- read.csv(file.path(paths[1], paste0(name, ".csv")))
  part <- strsplit(case$formula, " [~|] ")[[1]]
  formula <- as.formula(sprintf("%s ~ %s + %s | %s + %s", part[1], part[3], part[2], part[2], part[4]))
  d$w <- if (is.null(case$weights)) 1 else d[[case$weights]]
  fit <- ivreg(formula, data = d, weights = w)
  errors <- function(covariance) unname(sqrt(diag(covariance)))
  tests <- function(...) summary(fit, diagnostics = TRUE, ...)$diagnostics
  weak <- function(table) unname(table[startsWith(rownames(table), "Weak"), "statistic"])
  classical <- tests()
  result <- list(
    coef = unname(coef(fit)), n = nobs(fit), r2 = summary(fit)$r.squared,
    classical = errors(vcov(fit)), HC0 = errors(sandwich(fit)),
    HC1 = errors(sandwich(fit, adjust = TRUE)),
    first_stage = weak(classical), first_stage_HC0 = weak(tests(vcov. = sandwich)),
    wu_hausman = unname(classical["Wu-Hausman", ]), sargan = unname(classical["Sargan", ]))
  for (cluster in case$clusters)
    result[[cluster]] <- errors(vcovCL(fit, cluster = d[[cluster]], type = "HC1"))
  result
}
jsonlite::write_json(Map(report, cases, names(cases)), paths[2], digits = NA, auto_unbox = TRUE,
                     na = "null", pretty = TRUE)
