# fixest 0.14's results on the cases that make_reference.py writes out.
library(fixest)
setFixest_notes(FALSE)
paths <- commandArgs(trailingOnly = TRUE)
cases <- jsonlite::read_json(file.path(paths[1], "cases.json"))

one_sided <- function(text) as.formula(paste("~", text))
exact <- ssc(K.exact = TRUE)
# With K.exact, fixest counts a nested factor's levels unless every factor is nested. The factors
# here that are nested in no cluster are connected, so its plain count is their rank.
clustered <- ssc(G.df = "conventional")
plain <- ssc(K.adj = FALSE, G.adj = FALSE)

report <- function(case, name) {
  d <- read.csv(file.path(paths[1], paste0(name, ".csv")))
  d$w <- if (is.null(case$weights)) 1 else d[[case$weights]]
  d$o <- if (is.null(case$offset)) 0 else eval(str2lang(case$offset), d)
  formula <- as.formula(case$formula)
  if (is.null(case$family)) {
    fit <- feols(formula, d, weights = ~w, fixef.tol = 3e-12)
  } else {
    family <- get(sub("gamma", "Gamma", case$family))
    family <- if (is.null(case$link)) family() else family(case$link)
    fit <- suppressWarnings(feglm(
      formula, d, family, offset = ~o, fixef.tol = 3e-12, glm.tol = 3e-13,
      glm.iter = 200))
  }
  errors <- function(kind, small) unname(sqrt(diag(vcov(fit, kind, ssc = small, vcov_fix = FALSE))))
  result <- list(
    coef = unname(coef(fit)), n = nobs(fit),
    classical = errors("iid", if (is.null(case$family)) exact else plain),
    HC0 = errors("hetero", plain), HC1 = errors("hetero", exact))
  for (cluster in case$clusters) result[[cluster]] <- errors(one_sided(cluster), clustered)
  if (!is.null(case$panel)) {
    result$HAC <- errors(vcov_NW(unit = case$panel[[1]], time = case$panel[[2]], lag = 2), plain)
    result$`driscoll-kraay` <- errors(vcov_DK(time = case$panel[[2]], lag = 2), plain)
  }
  if (!is.null(case$family)) c(result, deviance = deviance(fit), loglik = as.numeric(logLik(fit)))
  else if (length(gregexpr("~", case$formula)[[1]]) > 1) result
  else c(result, r2 = unname(r2(fit, "r2")), r2_within = unname(r2(fit, "wr2")))
}
jsonlite::write_json(Map(report, cases, names(cases)), paths[2], digits = NA, auto_unbox = TRUE,
                     pretty = TRUE)
