"""Dates, ordered factors, ties, rare levels and lists, as users have them."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import leastwise as lw
from support.data import dataset

rng = np.random.default_rng(0)
Y = rng.normal(size=60)
SIZES = ["low", "mid", "high"]


def forms(frame):
    parts = [frame[:7], frame[7:40], frame[40:]]
    return [frame, pl.from_pandas(frame), pa.table(frame), parts, lambda: iter(parts)]


def reopened(fit, folder):
    fit.save(folder / "fit.json")
    return lw.load(folder / "fit.json")


def assert_splits(fit, marked):
    assert_allclose(fit.coef, [Y[~marked].mean(), Y[marked].mean() - Y[~marked].mean()])


@pytest.mark.parametrize("zone", [None, "America/New_York"])
def test_dates_compare_with_text_in_their_own_zone(zone, tmp_path):
    frame = pd.DataFrame({"t": pd.date_range("2020-12-31", periods=60, freq="h", tz=zone), "y": Y})
    for table in forms(frame):
        assert_splits(lw.ols("y ~ I(t >= '2021-01-01')", table), np.arange(60) >= 24)
    assert_splits(lw.ols("y ~ I('2021-01-01 06:00' < t)", frame), np.arange(60) > 30)
    fit = reopened(lw.ols("y ~ I(t >= '2021-01-01')", frame), tmp_path)
    elsewhere = frame.assign(t=frame.t.dt.tz_convert("Asia/Tokyo")) if zone else frame
    assert_allclose(fit.predict(elsewhere), np.repeat([Y[:24].mean(), Y[24:].mean()], [24, 36]))
    with pytest.raises(ValueError, match="'01/02/2021' is not one"):
        lw.ols("y ~ I(t > '01/02/2021')", frame)


def test_an_ordered_factor_compares_by_its_declared_order(tmp_path):
    frame = pd.DataFrame({"size": pd.Categorical(SIZES * 20, SIZES, ordered=True), "y": Y})
    enum = pl.DataFrame({"size": pl.Series(SIZES * 20, dtype=pl.Enum(SIZES)), "y": Y})
    for table in frame, enum, *forms(frame)[2:]:
        fit = lw.ols("y ~ I(size >= 'mid')", table, se="HC0")
        assert_splits(fit, np.arange(60) % 3 > 0)
    fit = reopened(fit, tmp_path)
    found = fit.predict({"size": ["high", "low", None, "huge"]}, unseen="nan")
    assert_allclose(found, [fit.coef.sum(), fit.coef[0], np.nan, np.nan])
    with pytest.raises(ValueError, match="'huge' in row 1 is not one of the ordered levels"):
        fit.predict({"size": ["low", "huge"]})
    with pytest.raises(ValueError, match="'Mid' is not one of the ordered levels"):
        lw.ols("y ~ I(size >= 'Mid')", frame)
    with pytest.raises(ValueError, match="needs numbers, dates or an ordered categorical"):
        lw.ols("y ~ I(size >= 'mid')", frame.astype({"size": str}))


def test_two_columns_of_text_compare_by_value():
    table = {"home": list("abc") * 20, "work": list("bbd") * 20, "y": Y}
    assert_splits(lw.ols("y ~ I(home == work)", table), np.arange(60) % 3 == 1)


@pytest.mark.parametrize("term", ["bs(x, df=4)", "bs(x, df=8)", "ns(x, df=4)"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_spline_of_mostly_zeros_has_full_rank(term, sign):
    x = sign * np.r_[np.zeros(36), rng.uniform(0, 3, 24)]
    y = x**3 if term[0] == "b" else x
    for table in forms(pd.DataFrame({"x": x, "y": y})):
        fit = lw.ols(f"y ~ {term}", table)
        assert fit.rank == int(term[-2]) + 1
        assert_allclose(fit.predict({"x": x}), y, atol=1e-9)


def test_an_absent_level_is_not_the_reference():
    frame = pd.DataFrame({"g": list("bbcc"), "y": [1, 3, 11, 13]})
    formula = "y ~ C(g, levels=['a', 'b', 'c'])"
    for table in frame, [frame[2:], frame[:2]], iter([frame[:2], frame[2:]]):
        fit = lw.ols(formula, table)
        assert fit.names == ["Intercept", "g[c]"]
        assert_allclose(fit.coef, [2, 10])
    assert "g = b" in str(fit.summary())
    assert_allclose(lw.ols(lw.Moments().update(formula, frame)).coef, [2, 10])
    assert_allclose(lw.poisson(formula, frame).coef, np.log([2, 6]))


def test_a_short_panel_is_not_an_identifier():
    frame = dataset("AER", "CigarettesSW")[:-1]
    for table in frame, [frame[:48], frame[48:]], iter([frame[:48], frame[48:]]):
        assert len(lw.ols("packs ~ price + state", table).coef) == 49


@pytest.mark.parametrize(("lone", "refused"), [(30, False), (32, True)])
def test_batches_agree_on_what_is_an_identifier(lone, refused):
    pairs = [f"pair {k}" for k in range((60 - lone) // 2)]
    frame = pd.DataFrame({"g": pairs + [f"one {k}" for k in range(lone)] + pairs, "y": Y})
    for table in [*forms(frame), iter([frame[:30], frame[30:]])]:
        if refused:
            with pytest.raises(ValueError, match="like an identifier"):
                lw.ols("y ~ g", table)
        else:
            assert lw.ols("y ~ g", table).n == 60
    assert lw.ols("y ~ g", frame, frequency=np.full(60, 2)).n == 120


def test_a_stream_that_starts_like_an_identifier_is_judged_by_all_its_rows(monkeypatch):
    monkeypatch.setattr("leastwise.sources.tally._CHEAP_LEVELS", 20)
    part = pd.DataFrame({"g": [f"firm {k}" for k in range(60)], "y": Y})
    assert lw.ols("y ~ g", lambda: iter([part[:15], part[15:], part])).n == 120
    with pytest.raises(ValueError, match="60 different values in 60 rows"):
        lw.ols("y ~ g", lambda: iter([part[:30], part[30:]]))
    with pytest.raises(ValueError, match=r"can be read only once.\n.* C\(g\)"):
        lw.ols("y ~ g", iter([part, part]))


def test_a_factor_may_have_over_a_thousand_levels():
    table = {"g": [f"firm {k}" for k in range(1050)] * 2, "y": np.arange(2100.0)}
    assert_allclose(lw.ols("y ~ g", table).predict({"g": ["firm 7"]}), 7 + 525)


@pytest.mark.parametrize("cell", ["Total", "2024-02-30", "2024-13-01", "n/a", "31/01/2024"])
def test_the_cell_that_spoils_a_column_of_dates_is_named(cell):
    days = pd.date_range("2024-01-01", periods=60).strftime("%Y-%m-%d").tolist()
    days[17] = cell
    for formula in "y ~ day", "y ~ I(day > '2024-02-01')", "y ~ weeks(day)":
        with pytest.raises(ValueError, match=f"'{cell}' in row 17 is not a date"):
            lw.ols(formula, {"day": days, "y": Y})


def test_valid_dates_in_any_order_of_fields_are_not_blamed():
    for style in "%d/%m/%Y", "%m/%d/%y", "%d %b %Y", "%B %d, %Y", "%Y.%m.%d %H:%M":
        days = pd.date_range("2024-01-01", periods=60).strftime(style)
        with pytest.raises(ValueError, match="Parse them as dates"):
            lw.ols("y ~ day", {"day": days, "y": Y})


def test_a_column_of_lists_is_a_block_of_predictors(tmp_path):
    E = rng.normal(size=(60, 3)).astype(np.float32)
    lists = pa.array([None, *E[1:].tolist()], pa.list_(pa.float32(), 3))
    arrow = pa.table({"e": pa.chunked_array([lists[:9], lists[9:]]), "y": Y})
    design = np.column_stack([np.ones(60), E])
    expected = np.linalg.lstsq(design[1:], Y[1:])[0]
    for table in [
        arrow,
        pl.from_arrow(arrow),
        arrow.to_pandas(),
        arrow.to_pandas(types_mapper=pd.ArrowDtype),
        {"e": E[1:], "y": Y[1:]},
        arrow.to_batches(),
        iter(arrow.to_batches()),
    ]:
        fit = lw.ols("y ~ e", table, missing="drop")
        assert fit.names == ["Intercept", "e[1]", "e[2]", "e[3]"]
        assert_allclose(fit.coef, expected)
    fit = reopened(fit, tmp_path)
    assert fit.test("e").statistic == pytest.approx(
        lw.ols(E[1:], Y[1:]).test(["x1", "x2", "x3"]).statistic
    )
    assert_allclose(fit.predict(arrow), np.r_[np.nan, design[1:] @ expected])
    assert np.isnan(fit.predict({"e": [None]})).all()
    assert_allclose(lw.ols(lists[1:], Y[1:]).predict(E), design @ expected)
    with pytest.raises(ValueError, match=r"lists of 3 numbers .* lists of 2 numbers"):
        fit.predict({"e": E[:, :2]})
    with pytest.raises(ValueError, match="lists of 3 numbers in some rows and lists of 2"):
        lw.ols("y ~ e", iter([{"e": E, "y": Y}, {"e": E[:, :2], "y": Y}]))
    for formula in "y ~ log(e)", "y ~ C(e)", "e ~ y":
        with pytest.raises(TypeError, match="can only be a term"):
            lw.ols(formula, arrow[1:])
