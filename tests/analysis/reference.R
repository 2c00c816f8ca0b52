# Writes reference.json. Run it from this folder: Rscript reference.R
suppressMessages({ library(car); library(emmeans); library(sandwich); library(AER) })
data(CPS1985, HMDA, package = "AER")
data(quine, package = "MASS")

# Each has unequal cells. Text is sorted into levels, as leastwise sorts it.
cases <- list(
  moore = list("carData", "Moore", "conformity ~ fcategory * partner.status + fscore",
               "gaussian", "fcategory", "partner.status"),
  wages = list("AER", "CPS1985",
               "log(wage) ~ education + experience + I(experience^2) + occupation * gender",
               "gaussian", "occupation", "gender"),
  mortgages = list("AER", "HMDA", "deny ~ pirat + poly(lvrat, 2) + afam * single + phist",
                   "binomial", "afam", "single"),
  absences = list("MASS", "quine", "Days ~ Eth * Age + Sex + Lrn", "poisson", "Age", "Eth"))
expressions <- list(moore = "exp(10 * fscore) - 1", wages = "-experience / (2 * `I(experience^2)`)",
                    mortgages = "exp(pirat / 10)", absences = "`Sex[M]` / `Lrn[SL]`")

figures <- function(table) {
  table <- as.data.frame(table)
  ends <- grep("CL$", names(table))
  list(value = table[[grep("^(emmean|estimate)$", names(table))]], se = table$SE,
       lower = table[[ends[1]]], upper = table[[ends[2]]], pvalue = table$p.value)
}

analyse <- function(name, clustered) {
  case <- setNames(cases[[name]], c("package", "name", "formula", "family", "factor", "by"))
  d <- get(case$name)
  d[] <- lapply(d, function(x) if (is.factor(x)) factor(as.character(x)) else x)
  d$block <- (seq_len(nrow(d)) - 1) %% 19
  linear <- case$family == "gaussian"
  f <- as.formula(case$formula)
  fit <- if (linear) lm(f, d) else glm(f, case$family, d, epsilon = 1e-15, maxit = 50)
  V <- if (clustered) vcovCL(fit, d$block, type = "HC1") else vcov(fit)
  df <- if (clustered) 18 else if (linear) df.residual(fit) else Inf

  tests <- if (linear) Anova(fit, vcov. = V) else Anova(fit, vcov. = V, test.statistic = "Wald")
  tests <- tests[rownames(tests) != "Residuals", ]
  squares <- if (linear) tests$F * tests$Df else tests$Chisq
  b <- setNames(coef(fit), paste0("b", seq_along(coef(fit))))
  text <- gsub("[][]", "", expressions[[name]])
  for (j in order(-nchar(names(coef(fit)))))
    text <- gsub(names(coef(fit))[j], names(b)[j], text, fixed = TRUE)
  delta <- deltaMethod(b, text, vcov. = unname(V))

  grid <- function(by = NULL) suppressMessages(
    emmeans(fit, case$factor, by = by, vcov. = V, df = df, data = d))
  pairs_of <- function(means, adjust) figures(summary(pairs(means, adjust = adjust), infer = TRUE))
  c(case, list(
    clustered = clustered, expression = expressions[[name]],
    terms = rownames(tests), df = tests$Df, squares = squares,
    delta = c(delta$Estimate, delta$SE),
    means = figures(summary(grid(), infer = TRUE)),
    cells = figures(summary(grid(case$by), infer = TRUE)),
    within = pairs_of(grid(case$by), "tukey"),
    pairs = sapply(c("tukey", "holm", "bonferroni", "sidak", "none"), pairs_of, means = grid(),
                   simplify = FALSE)))
}

nested <- function(table) list(statistic = table[[ncol(table) - 1]][-1], pvalue = table[[ncol(table)]][-1])
absences <- c("Days ~ Eth", "Days ~ Eth + Age", "Days ~ Eth * Age + Sex")
fits <- function(model, ...) lapply(absences, function(f) model(as.formula(f), data = quine, ...))
tight <- glm.control(epsilon = 1e-13, maxit = 100)
likelihood <- do.call(anova, c(fits(glm, family = poisson, control = tight), test = "Chisq"))

jsonlite::write_json(list(
  cases = c(lapply(names(cases), analyse, FALSE), lapply(names(cases), analyse, TRUE)),
  nested = list(
    formulas = absences,
    ols = nested(do.call(anova, fits(lm))),
    poisson = nested(likelihood[c("Deviance", "Pr(>Chi)")]),
    quasi = nested(do.call(anova, c(fits(glm, family = quasipoisson, control = tight), test = "F"))),
    negative_binomial = nested(do.call(anova, fits(MASS::glm.nb, control = tight))))
), "reference.json", digits = 12, auto_unbox = TRUE)
