import json
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pytest

import leastwise as lw
from support.data import dataset

CASES = json.loads(Path(__file__).with_name("lm_reference.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["formula"])
def test_a_formula_matches_lm_from_every_kind_of_table(case):
    frame = dataset(case["package"], case["data"])
    arrays = {name: frame[name].to_numpy() for name in frame}
    tables = [frame, pl.from_pandas(frame), pa.Table.from_pandas(frame), arrays]
    formula = case["formula"].replace("factor(", "C(").replace("Boundary.knots", "bounds")
    fits = [lw.ols(formula, table, missing="drop") for table in tables]
    for fit, other in zip(fits, reversed(tables), strict=True):
        assert fit.n == case["n"]
        np.testing.assert_allclose(fit.coef, case["coef"], rtol=1e-9)
        np.testing.assert_allclose(fit.se, case["se"], rtol=1e-9)
        assert fit.names == fits[0].names
        np.testing.assert_array_equal(fit.coef, fits[0].coef)
        np.testing.assert_array_equal(fit.predict(other), fits[0].predict(frame))
        assert fit.e_out(other, missing="drop").value == pytest.approx(fit.e_in, rel=1e-10)
