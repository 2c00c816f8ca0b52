from functools import reduce
from operator import add

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import leastwise as lw
from leastwise.inputs.formula.evaluator import Evaluator
from leastwise.inputs.formula.learning import learn, survey
from leastwise.inputs.formula.terms import expand
from leastwise.inputs.reading import read_rows
from leastwise.inputs.tables import Table
from support.data import dataset

STATEFUL = "y ~ poly(x, 3) + scale(log(z)):g + bs(center(z), df=5) + I(center(x) * z)"


def sample(n=60, seed=0):
    rng = np.random.default_rng(seed)
    x, z = rng.integers(1, 4096, (2, n)) / 64
    return {"y": rng.normal(size=n), "x": x, "z": z, "g": np.array(list("abc"))[np.arange(n) % 3]}


def take(table, rows):
    return {name: values[rows] for name, values in table.items()}


def test_mixed_units_on_real_data():
    fit = lw.ols("balance ~ income + I(income**2) + student", dataset("ISLR", "Default"))
    assert fit.names == ["Intercept", "income", "I(income**2)", "student[Yes]"]
    assert fit.coef[3] == pytest.approx(220.356601073, rel=1e-11)


def test_a_nested_test_uses_the_same_rows():
    with pytest.warns(lw.DroppedRowsWarning, match=r"3,411 of 7,425 rows.*'wages' \(3,278\)"):
        fit = lw.ols("wages ~ age + education + sex", dataset("carData", "SLID"))
    assert (fit.n, fit.n_dropped) == (4014, 3411)
    assert fit.test("education").statistic == pytest.approx(708.57334, rel=1e-8)


def test_integers_do_not_overflow():
    x = np.arange(0, 90_001, 1000, dtype=np.int32)
    table = {"x": x, "k": x, "y": 2 + 3 * x.astype(float) ** 2}
    for formula in "y ~ I(x**2)", "y ~ x:k", "y ~ I(x * k)":
        assert lw.ols(formula, table).coef == pytest.approx([2, 3])


def test_names_may_be_in_any_script():
    x, z, y, g = (sample()[name] for name in "xzyg")
    fit = lw.ols("आय ~ `unit price (€)` + np.log(年齢) + C(größe.1, reference='b')",
                 {"आय": y, "unit price (€)": x, "年齢": z, "größe.1": g})  # fmt: skip
    assert fit.names[1:] == ["unit price (€)", "np.log(年齢)", "größe.1[a]", "größe.1[c]"]
    design = np.column_stack([np.ones(60), x, np.log(z), g == "a", g == "c"])
    np.testing.assert_allclose(fit.coef, np.linalg.lstsq(design, y, rcond=None)[0])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ x + x**2", r"Write I\(x\*\*2\)"),
        ("y ~ x*x", r"Write I\(x \* x\)"),
        ("y ~ x / z", r"Write I\(x / z\)"),
        ("y ~ x - z", "removes nothing"),
        ("y ~ 2*x", "is not a term"),
        ("y + z ~ x", "ambiguous"),
        ("y ~ x + y", "also among the predictors"),
        ("y ~ X", "no column 'X'. Did you mean 'x'"),
        ("y ~ . - zz", "no column 'zz'"),
        ("y ~ x z", "backticks"),
        ("y ~ (x", "has ended"),
        ("x + z", "needs a response"),
        ("y ~ print(x)", "no function 'print'"),
        ("y ~ np.load('x')", "no function 'np.load'"),
        ("y ~ I(x[0])", "should be"),
        ("y ~ poly(x, z)", "must be a number"),
        ("y ~ bs(x, dof=4)", "its options are df"),
        ("y ~ log(poly(x, 2))", "several columns"),
        ("y ~ poly(sign(x), 2)", "needs 3 different values"),
        ("y ~ C(g, reference='d')", "not a level"),
        ("y ~ log(g)", "holds text"),
        ("y ~ " + "(" * 500 + "x" + ")" * 500, "nests more than"),
        ("y ~ " + "*".join(f"v{j}" for j in range(40)), "more than 100,000 terms"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistaken_formula_is_explained(formula, message):
    with pytest.raises(ValueError, match=message):
        lw.ols(formula, sample())


@pytest.mark.parametrize("term", ["log(x)", "I(1 / log(x))", "sqrt(x - 0.001)", "scale(1 / x)"])
def test_an_invalid_value_names_its_row(term):
    table = sample()
    table["x"] = table["x"] + 2
    fit = lw.ols(f"y ~ {term}", table)
    table["x"][7] = 0
    for call in (lambda: lw.ols(f"y ~ {term}", table)), (lambda: fit.predict(table)):
        with pytest.raises(ValueError, match="in row 7, where x is 0"):
            call()


@pytest.mark.parametrize("formula", [STATEFUL, "y ~ I(x > 30)", "y ~ I(z + x**0)", "y ~ g:x"])
def test_each_prediction_depends_on_its_own_row(formula):
    table = sample()
    fit = lw.ols(formula, table)
    expected, new = fit.predict(table)[:5], take(table, np.arange(5))
    expected[1] = new["x"][1] = np.nan
    np.testing.assert_allclose(fit.predict(new), expected, rtol=1e-12)
    assert fit.predict(take(table, 3)) == pytest.approx(expected[3:4])
    assert fit.predict(take(table, slice(0))).shape == (0,)


@given(st.integers(0, 999))
def test_counts_equal_repeating_or_deleting_rows_in_all_that_is_learnt(seed):
    table = sample(seed=seed)
    counts = np.random.default_rng(seed).integers(0, 4, 60)
    table["g"][counts == 0], table["x"][counts == 0] = "0", np.inf
    fit = lw.ols(STATEFUL, table | {"k": counts}, frequency="k")
    repeated = lw.ols(STATEFUL, take(table, np.repeat(np.arange(60), counts)))
    assert fit.names == repeated.names
    np.testing.assert_allclose(fit.coef, repeated.coef, rtol=1e-7)
    np.testing.assert_allclose(fit.se, repeated.se, rtol=1e-7)


@pytest.mark.parametrize(("scale", "shift"), [(1e8, 0), (1e-8, 0), (1e200, 0), (1, 1e9)])
@pytest.mark.parametrize("term", ["poly(x, 4)", "scale(x)", "bs(x, df=4)"])
def test_learnt_transforms_do_not_depend_on_units(term, scale, shift):
    table = sample()
    moved = lw.ols(f"y ~ {term}", table | {"x": table["x"] * scale + shift})
    np.testing.assert_allclose(moved.coef, lw.ols(f"y ~ {term}", table).coef, rtol=1e-10)


@given(st.lists(st.integers(1, 59), unique=True, max_size=8))
def test_batches_learn_what_the_whole_table_does(cuts):
    table, formula = sample(), expand(STATEFUL, (), True)
    parts = [Table(take(table, rows)) for rows in np.split(np.arange(60), sorted(cuts))]

    def survey_all(states):
        return reduce(add, (survey(formula, Evaluator(p, formula.columns, states)) for p in parts))

    merged, whole = learn(formula, survey_all), read_rows(STATEFUL, table)
    assert merged.names == whole.schema.encoder.names
    for ours, theirs in zip(merged.encode(table), whole.x, strict=True):
        np.testing.assert_allclose(
            getattr(ours, "values", ours), getattr(theirs, "values", theirs), atol=1e-10
        )


@pytest.mark.parametrize(
    "formula", ["y ~ bs(x, df=6) + g", "y ~ center(x):z", "y ~ poly(x, 2) * g"]
)
def test_cross_validation_learns_within_each_fold(formula):
    table, folds = sample(), np.arange(60) // 15
    errors = [
        lw.ols(formula, take(table, folds != k)).e_out(take(table, folds == k)).value
        for k in range(4)
    ]
    estimate = lw.cross_validate(lw.ols, formula, table, folds=folds)
    assert estimate.value == pytest.approx(np.mean(errors), rel=1e-9)
