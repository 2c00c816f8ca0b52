"""Runs every example as a user would. The expected figures come from R."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = sorted((Path(__file__).parents[1] / "examples").glob("*.py"))

# What each prints, with runs of spaces made single, and how many pictures it saves.
EXPECTED = {
    "castle_doctrine": (["post 0.07553 0.03319", "rose by 7.8%", "sid (50), year (11)"], 1),
    "credit_approval": (
        ["A leak is refused: column 'expenditure'", "by 0.20 (0.14 to 0.27)", "84.8%"],
        1,
    ),
    "credit_limits": (
        [
            "least E_in belongs to 'with interactions'",
            "least E_out belongs to 'five predictors'",
            "Student[Yes] -1513.40 41.08",
            "30,000 400 No 4,307 3,841 to 4,772",
        ],
        1,
    ),
    "factorial_experiment": (["status 212.214 1 10.12 0.00287", "8.500 2.508"], 1),
    "film_titles": (["by 5-fold", "The mean 23.6", "Ridge 21.7", "mickey"], 0),
    "galton": (["parents 0.71258 0.05132", "children 2.1 inches", "parents 1.0 inches"], 1),
    "insurance": (["theta = 0.80", "visits by 0.66 (0.59 to 0.74)", "each by 1.05"], 0),
    "larger_than_memory": (["dep_delay 1.018884 0.002186", "origin[LGA] 0.723 1.564"], 0),
    "mortgage_denials": (["African American 2.106***", "6.7 points"], 1),
    "outliers": (
        ["Least squares 5.04", "Huber 2.04", "deviations 1.", "Tukey 1.10", "to 1964, 1965"],
        1,
    ),
    "penguins": (["rules out a class of 'species'", "of 113 held-out penguins"], 0),
    "rolling_betas": (["food 0.29 in 2002 1.09 in 1975", "1,371 of 1,548 have a fit"], 1),
    "physicians": (["= 28.0763", "= 4.31151", "Morgantown", "log(NumBeds) 0.59002 0.08944"], 3),
    "wage_table": (["education 0.0898*** 0.0907***", "32.848 3.147", r"\toprule"], 0),
}


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_example_prints_its_results_and_leaves_no_litter(example, tmp_path):
    here, scratch = tmp_path / "here", tmp_path / "scratch"
    here.mkdir()
    scratch.mkdir()
    beside = set(example.parent.iterdir())
    result = subprocess.run(
        [sys.executable, "-X", "utf8", "-W", "error", example],
        cwd=here,
        env={**os.environ, "TMPDIR": str(scratch), "MPLBACKEND": "agg"},
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    output = " ".join(result.stdout.split())
    phrases, pictures = EXPECTED.get(example.stem, ([], 0))
    assert output
    assert [phrase for phrase in phrases if phrase not in output] == [], result.stdout
    assert len(list(scratch.rglob("*.png"))) == pictures
    assert not any(here.iterdir())
    assert set(example.parent.iterdir()) == beside
