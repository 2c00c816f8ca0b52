"""Writes reference.json with R's results. Run it from tests/: python -m glm.make_reference."""

import subprocess
import tempfile
from pathlib import Path

from support.data import dataset

TABLES = {
    "datasets": ["trees", "esoph", "mtcars"],
    "MASS": ["birthwt", "quine", "Insurance", "housing"],
}

here = Path(__file__).parent
with tempfile.TemporaryDirectory() as folder, open(here / "reference.json", "w") as out:
    for package, names in TABLES.items():
        for name in names:
            dataset(package, name).to_csv(Path(folder, f"{name}.csv"), index=False)
    subprocess.run(["Rscript", here / "reference.R", folder], check=True, stdout=out)
