"""Writes fixest.json and ivreg.json with R's results.

Run it from tests/: python -m panels.make_reference. FIXEST_RSCRIPT may name another R for fixest.
"""

import json
import os
import subprocess
import tempfile
from dataclasses import asdict
from pathlib import Path

from panels.cases import FIXEST, IVREG

here = Path(__file__).parent
for package, cases, rscript in [
    ("fixest", FIXEST, os.environ.get("FIXEST_RSCRIPT", "Rscript")),
    ("ivreg", IVREG, "Rscript"),
]:
    with tempfile.TemporaryDirectory() as folder:
        for name, case in cases.items():
            case.table().to_csv(Path(folder, f"{name}.csv"), index=False, float_format="%.17g")
        Path(folder, "cases.json").write_text(json.dumps({n: asdict(c) for n, c in cases.items()}))
        script, out = here / f"{package}.R", here / f"{package}.json"
        subprocess.run([rscript, script, folder, out], check=True)
