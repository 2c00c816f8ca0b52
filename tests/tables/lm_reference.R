# Rscript lm_reference.R FOLDER > lm_reference.json
# FOLDER holds NAME.csv for each data set, from dataset(package, NAME).to_csv(path, index=False).
library(splines)
cases <- list(
  c("ISLR", "Credit", "Limit ~ Income + Student"),
  c("ISLR", "Credit", "Balance ~ Income * Student + Ethnicity"),
  c("ISLR", "Credit", "Balance ~ . - ID - Gender"),
  c("ISLR", "Credit", "log(Limit) ~ poly(Income, 3) + sqrt(Age) + factor(Cards)"),
  c("ISLR", "Credit", "Balance ~ Ethnicity * Married * Student - 1"),
  c("ISLR", "Credit", "Balance ~ Income:Ethnicity + Student"),
  c("ISLR", "Credit", "Balance ~ Ethnicity:Student + 0"),
  c("ISLR", "Credit", "Balance ~ (Income + Age + Ethnicity)^2"),
  c("ISLR", "Credit", "Balance ~ bs(Rating, df = 6) + scale(Income) * Student"),
  c("ISLR", "Credit", "Balance ~ Ethnicity * poly(Age, 2) * Student"),
  c("ISLR", "Credit", "Balance ~ poly(Income, 2):poly(Age, 2, raw = TRUE) + I(Cards > 2)"),
  c("ISLR", "Credit", "Balance / Limit ~ Ethnicity + Ethnicity:Married + I(Income / Age)"),
  c("ISLR", "Credit", "Balance ~ ns(Rating, df = 6) + ns(Age, df = 2) * Student + ns(Income)"),
  c("ISLR", "Credit", "Balance ~ ns(Age, knots = c(45, 60), Boundary.knots = c(30, 75))"),
  c("ISLR", "Credit", "Balance ~ ns(Age, df = 4, Boundary.knots = c(30, 75)) + ns(Limit, df = 9)"),
  c("ISLR", "Credit", "Balance ~ offset(Limit / 5) + Income + Student + offset(Age)"),
  c("ISLR", "Default", "balance ~ income + I(income^2) + student"),
  c("ISLR", "Wage", "wage ~ bs(age, knots = c(25, 40, 60), degree = 2) + education * jobclass"),
  c("carData", "SLID", "wages ~ age + education + sex"),
  c("carData", "SLID", "log(wages) ~ poly(age, 2, raw = TRUE) + education * sex + language"),
  c("carData", "SLID", "wages ~ language * sex + age:education - 1"),
  c("carData", "Prestige", "prestige ~ log2(income) * type + I(-education^2 + 1)"),
  c("datasets", "airquality", "Ozone ~ Solar.R + Wind * Temp + factor(Month)")
)
numbers <- function(x) paste(sprintf("%.15g", x), collapse = ", ")
entries <- sapply(cases, function(case) {
  table <- read.csv(file.path(commandArgs(TRUE), paste0(case[2], ".csv")), na.strings = "")
  # Levels go in code-point order, whatever the locale.
  for (name in names(Filter(is.character, table))) {
    text <- table[[name]]
    table[[name]] <- factor(text, sort(unique(text), method = "radix"))
  }
  fit <- lm(as.formula(case[3]), table)
  sprintf(
    '{"package": "%s", "data": "%s", "formula": "%s", "n": %d,\n "coef": [%s],\n "se": [%s]}',
    case[1], case[2], case[3], nobs(fit), numbers(coef(fit)), numbers(sqrt(diag(vcov(fit))))
  )
})
cat("[", paste(entries, collapse = ",\n"), "]\n", sep = "")
