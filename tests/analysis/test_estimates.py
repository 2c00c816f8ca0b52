"""Expressions of coefficients, ratios, adjustments for many pairs, and nested fits."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import leastwise as lw
from leastwise.fits.analysis.multiplicity import range_tail
from support.data import dataset

D = dataset("AER", "CPS1985")
FORMULA = "log(wage) ~ education * gender + experience + I(experience**2)"


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (lw.ols, {"cluster": "occupation"}),
        (lw.ols, {"intercept": False}),
        (lw.glm, {"family": "gaussian"}),
        (lw.robust, {}),
        (lw.quantile, {"q": [0.25, 0.5]}),
        (lw.gls, {"covariance": lw.AR1()}),
        (lw.bayes, {}),
    ],
)
def test_a_coefficient_by_name_is_its_row_of_the_summary(model, options):
    fit = model(FORMULA, D, **options)
    for j, name in enumerate(fit.names):
        found = fit[name]
        assert_allclose([found.value, found.se], [fit.coef[j], fit.se[j]], 1e-9)
        assert_allclose([found.lower, found.upper], fit.conf_int()[j], 1e-8)
        if model is not lw.bayes:
            assert_allclose(found.pvalue, fit.pvalues[j], 1e-7)


def test_each_class_has_its_own_estimate():
    fit = lw.multinomial("occupation ~ education + gender", D)
    assert_allclose([fit["education"].value, fit["education"].se], [fit.coef[1], fit.se[1]])
    assert_allclose(fit["Intercept"].se, fit.se[0])
    assert_allclose(fit.means("gender", D).pairs().se, fit.se[2:])
    assert fit.anova().df.tolist() == [5, 5]
    short = lw.multinomial("occupation ~ education", D)
    expected = stats.chi2.sf(2 * (fit.loglik - short.loglik), 5)
    assert_allclose(lw.anova(short, fit).pvalue[1], expected)


def test_a_linear_combination_has_the_error_that_the_covariance_gives():
    fit = lw.ols(FORMULA, D, se="HC1")
    weights = {"education": 1, "education:gender[male]": 1, "I(experience**2)": -20}
    row = np.array([weights.get(name, 0) for name in fit.names])
    for text in (
        "education + education:gender[male] - 20*I(experience^2) + gender[female] + 3",
        "3 + (`education` + `education:gender[male]`) - `I(experience**2)` / 0.05",
    ):
        found = fit.estimate(text, level=0.9)
        assert_allclose([found.value, found.se**2], [row @ fit.coef + 3, row @ fit.cov @ row])
        assert_allclose(found.upper - found.value, stats.t.ppf(0.95, fit.df_resid) * found.se)
    assert fit.estimate({"a": "education", "b": "2*education"}).names == ["a", "b"]


def test_an_undefined_estimate_is_nan_with_the_reason():
    found = lw.ols(FORMULA, D).estimate("log(-education)")
    assert math.isnan(found.value)
    assert "not defined" in repr(found)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("educaton", "Did you mean 'education'"),
        ("I(education**2)", "not among the estimates"),
        ("__import__('os').getcwd()", "should be"),
        ("open('file')", "not among the estimates"),
        ("education > 1", "not arithmetic"),
        ("1 + 2", "names no estimate"),
    ],
)
def test_an_expression_is_only_arithmetic_of_coefficients(text, message):
    with pytest.raises(ValueError, match=message):
        lw.ols(FORMULA, D).estimate(text)


def test_a_fit_is_indexed_by_names_alone():
    fit = lw.ols(FORMULA, D)
    with pytest.raises(KeyError, match="Did you mean 'education'"):
        fit["educaton"]
    with pytest.raises(TypeError, match="not iterable"):
        list(fit)


def test_ratios_are_exponentials_with_the_same_tests():
    fit = lw.logistic("union ~ education + gender", D)
    plain, ratios = fit.to_frame(), fit.to_frame(exp=True)
    for head in "coef", "2.5%", "97.5%":
        assert_allclose(ratios[head], np.exp(plain[head]))
    assert_allclose(ratios.p, plain.p)
    assert_allclose(ratios.se[1], fit.estimate("exp(education)").se)
    assert "odds ratio" in str(fit.summary(exp=True))
    assert_allclose(fit.means("gender", D).pairs().to_frame(exp=True).estimate, 1 / ratios.coef[2])
    with pytest.raises(ValueError, match="probit link"):
        lw.glm("union ~ education", D, family="binomial", link="probit").summary(exp=True)


def test_means_hold_numbers_at_their_means_and_weigh_two_values_equally():
    table = D.assign(member=(D.union == "yes") * 1.0)
    fit = lw.ols("wage ~ gender * log(education) + member", table)
    grid = {"gender": ["female", "male"], "education": D.education.mean(), "member": 0.5}
    assert_allclose(fit.means("gender", table).value, fit.predict(grid))
    found = fit.means("education:gender", table, at={"education": [8, 12]})
    assert found.names == ["8:female", "8:male", "12:female", "12:male"]
    assert_allclose(found["12:male"].value, fit.predict(grid | {"education": 12})[1])


@pytest.mark.parametrize("model", [lw.ols, lw.poisson])
def test_means_have_the_mean_offset(model):
    fit = model("education ~ gender + offset(age / 50)", D)
    expected = fit.coef[0] + D.age.mean() / 50
    for table in D, D[["gender", "age"]]:
        assert_allclose(fit.means("gender", table).value[0], expected)


@pytest.mark.parametrize("df", [1, 4, 60, 5000, math.inf])
def test_the_studentised_range_is_scipys_and_keeps_its_digits_in_the_tail(df):
    for q, means in (0.5, 3), (4, 6), (6, 100):
        assert_allclose(range_tail(q, means, df), stats.studentized_range.sf(q, means, df), 2e-6)
    assert_allclose(range_tail(30, 2, df), 2 * stats.t.sf(30 / math.sqrt(2), df), 1e-8)


def test_a_terms_sum_of_squares_is_what_dropping_it_costs():
    fit, short = lw.ols("wage ~ education + sector", D), lw.ols("wage ~ education", D)
    frame = fit.anova().to_frame().set_index("term")
    assert_allclose(frame["sum of squares"]["sector"], (short.e_in - fit.e_in) * len(D))
    assert_allclose(lw.anova(short, fit)["2"].pvalue, fit.anova()["sector"].pvalue)


@pytest.mark.parametrize(
    ("small", "large"),
    [
        ("age", "poly(age, 2)"),
        ("age + I(age**2)", "bs(age, df=5)"),
        ("log(education)", "C(education)"),
        ("I(age - 2*education)", "age + education"),
        ("gender + age", "gender:age + gender"),
    ],
)
def test_nesting_is_seen_through_transforms(small, large):
    fits = [lw.ols(f"wage ~ {terms}", D) for terms in (small, large)]
    assert 0 <= lw.anova(*fits).pvalue[1] <= 1


@pytest.mark.parametrize(
    ("large", "message"),
    [
        (lambda: lw.ols("wage ~ log(age) + education", D), "has age, which fit 2 does not"),
        (lambda: lw.ols("wage ~ age + education", D[1:]), "534 and 533 rows"),
        (lambda: lw.ols("wage ~ age + education", D.assign(wage=D.wage**0.5)), "same response"),
        (lambda: lw.ols("wage ~ age + education", D, weights="age"), "same response"),
        (lambda: lw.ols("wage ~ age + education", D, se="HC1"), "HC1 errors"),
        (lambda: lw.ols("wage ~ 1", D), "from the smallest to the largest"),
        (lambda: lw.ridge("wage ~ age + education", D), "does not maximise a likelihood"),
        (lambda: lw.glm("wage ~ age + education", D, family="gamma"), "differ in their kind"),
    ],
)
def test_fits_that_are_not_nested_are_refused(large, message):
    with pytest.raises(ValueError, match=message):
        lw.anova(lw.ols("wage ~ age", D), large())


@pytest.mark.parametrize(
    ("model", "adjust", "notes"),
    [
        (lw.ols, "sidak", ["P-values and intervals have Sidak's adjustment for 15 pairs."]),
        (lw.bayes, "tukey", ["Intervals have Tukey's adjustment for 15 pairs."]),
        (lw.bayes, "holm", ["Intervals have Bonferroni's adjustment for 15 pairs."]),
        (lw.ridge, "tukey", []),
    ],
)
def test_pairs_claim_to_adjust_only_the_figures_that_they_have(model, adjust, notes):
    pairs = model("wage ~ occupation", D).means("occupation", D).pairs(adjust)
    assert [note for note in pairs.caption.notes if "adjust" in note] == notes
