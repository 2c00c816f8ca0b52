# Writes reference.json. Run make_reference.py, which hands this the tables as CSV files.
suppressMessages({library(MASS); library(nnet); library(glmnet); library(statmod); library(sandwich)})
invisible(Sys.setlocale("LC_COLLATE", "C"))
folder <- commandArgs(TRUE)[1]
table_of <- function(name) read.csv(file.path(folder, paste0(name, ".csv")), stringsAsFactors = TRUE)
tight <- glm.control(epsilon = 1e-15, maxit = 500)
results <- list()

# A second fit from the first's coefficients makes the working weights current.
report <- function(fit) {
  if (!inherits(fit, "negbin")) fit <- suppressWarnings(update(fit, start = coef(fit)))
  rows <- 1:8
  list(names = names(coef(fit)), coef = coef(fit), se = sqrt(diag(vcov(fit))),
       pvalues = coef(summary(fit))[, 4], deviance = deviance(fit),
       null_deviance = fit$null.deviance, df_resid = fit$df.residual, aic = AIC(fit),
       dispersion = sum(residuals(fit, "pearson")^2) / fit$df.residual,
       hc1 = sqrt(diag(vcovHC(fit, "HC1"))), hc3 = sqrt(diag(vcovHC(fit, "HC3"))),
       fitted = fitted(fit)[rows], deviance_residuals = residuals(fit, "deviance")[rows],
       pearson_residuals = residuals(fit, "pearson")[rows], leverage = hatvalues(fit)[rows],
       standardized = rstandard(fit)[rows], studentized = rstudent(fit)[rows],
       cooks_distance = cooks.distance(fit)[rows], theta = fit$theta, theta_se = fit$SE.theta)
}

trees <- table_of("trees"); birthwt <- table_of("birthwt"); esoph <- table_of("esoph")
quine <- table_of("quine"); claims <- table_of("Insurance"); cars <- table_of("mtcars")
for (link in c("identity", "log", "inverse")) {
  results[[paste("gaussian", link)]] <-
    report(glm(mpg ~ wt + hp, gaussian(link), cars, weights = gear, control = tight))
  results[[paste("gamma", link)]] <-
    report(glm(Volume ~ Girth + Height, Gamma(link), trees, control = tight))
}
for (link in c("logit", "probit", "cloglog")) {
  results[[paste("binary", link)]] <-
    report(glm(low ~ age + lwt + smoke + ht, binomial(link), birthwt, control = tight))
  results[[paste("grouped", link)]] <-
    report(glm(cbind(ncases, ncontrols) ~ agegp + alcgp, binomial(link), esoph, control = tight))
}
results$quasibinomial <-
  report(glm(cbind(ncases, ncontrols) ~ agegp + alcgp, quasibinomial, esoph, control = tight))
days <- Days ~ Eth + Sex + Age + Lrn
results$poisson <- report(glm(days, poisson, quine, control = tight))
results$quasipoisson <- report(glm(days, quasipoisson, quine, control = tight))
results$offset <-
  report(glm(Claims ~ Group + Age + offset(log(Holders)), poisson, claims, control = tight))
results$negative_binomial <- report(suppressWarnings(glm.nb(days, quine, control = tight)))
results[["tweedie 1.5"]] <- report(glm(days, tweedie(1.5, 0), quine, control = tight))
results[["tweedie 3"]] <- report(glm(Volume ~ Girth + Height, tweedie(3, 0), trees, control = tight))

housing <- table_of("housing")
fit <- multinom(Sat ~ Infl + Type + Cont, housing, weights = Freq, reltol = 1e-16, abstol = 0,
                maxit = 5000, Hess = TRUE, trace = FALSE)
results$multinomial <- list(coef = c(t(coef(fit))), se = sqrt(diag(vcov(fit))),
                            deviance = deviance(fit), aic = AIC(fit), fitted = fitted(fit)[1, ])

penalties <- c(0.05, 0.01, 0.002)
net <- function(x, y, family, alpha) {
  fit <- glmnet(as.matrix(x), y, family, alpha = alpha, lambda = penalties, thresh = 1e-18, maxit = 1e8)
  if (family == "multinomial") sapply(coef(fit), as.matrix) else c(as.matrix(coef(fit)))
}
for (alpha in c(0, 0.5, 1))
  results[[paste("glmnet", alpha)]] <- list(
    binomial = net(birthwt[c("age", "lwt", "smoke", "ht", "ui")], birthwt$low, "binomial", alpha),
    poisson = net(cars[c("wt", "hp", "qsec", "drat")], cars$carb, "poisson", alpha),
    multinomial = c(net(birthwt[c("age", "lwt", "smoke", "bwt")], birthwt$race, "multinomial", alpha)))

text <- function(values) {
  if (is.character(values)) return(paste0('"', values, '"', collapse = ", "))
  paste(ifelse(is.finite(values), sprintf("%.15g", values), "NaN"), collapse = ", ")
}
entry <- function(result) {
  result <- Filter(Negate(is.null), result)
  paste0('  "', names(result), '": [', sapply(result, text), "]", collapse = ",\n")
}
cat("{\n", paste0('"', names(results), '": {\n', sapply(results, entry), "\n}", collapse = ",\n"),
    "\n}\n", sep = "")
