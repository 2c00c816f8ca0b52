"""Files and pickles of every format version, against what their writer reported."""

import json
import pickle

import numpy as np
import pytest

import leastwise as lw
from support.saved_models import FIXTURES, report

WRITTEN = sorted([*FIXTURES.glob("*/*.json"), *FIXTURES.glob("*/*.pickle")])


@pytest.mark.parametrize("file", WRITTEN, ids=lambda file: f"{file.parent.name}/{file.name}")
def test_it_opens_whole(file):
    model = lw.load(file) if file.suffix == ".json" else pickle.loads(file.read_bytes())
    found = report(file.stem, pickle.loads(pickle.dumps(model)))
    for place, (shape, values) in json.loads(file.with_suffix(".report").read_text()).items():
        assert found[place][0] == shape, place
        if place.endswith(".digits") and "()" in place:
            continue  # of a new fit, which may be more accurate
        if all(type(value) is float for value in values):
            np.testing.assert_allclose(found[place][1], values, 1e-9, 1e-12, err_msg=place)
        elif place == "text()":  # whose padding is no part of the file
            assert found[place][1][0].split() == values[0].split()
        else:
            assert found[place][1] == pytest.approx(values, nan_ok=True), place
