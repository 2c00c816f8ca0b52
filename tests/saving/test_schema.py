"""The declared records against the documented ones."""

import pickle
import pickletools
import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import leastwise as lw
from leastwise._record import Record
from leastwise.saving import records, saved
from support.saved_models import MODELS, RESULTS, build

PAGE = Path(__file__).parents[2] / "docs" / "saved-format.md"


@pytest.fixture(scope="module")
def modules():
    names = [module.name for module in pkgutil.walk_packages(lw.__path__, "leastwise.")]
    return [import_module(name) for name in names if "._core." not in name]


def row(form):
    base = next((records.FORMS[k] for k in form.kind.__mro__[1:] if k in records.FORMS), None)
    own = [key for key in form.attributes if not base or key not in base.attributes]
    cells = (
        [form.name],
        [base.name] if base else [],
        [key for key in own if key not in form.inference],
        [key for key in own if key in form.inference],
    )
    return "|" + "|".join(f" {', '.join(f'`{x}`' for x in cell)} " for cell in cells) + "|"


def test_the_records_are_those_of_the_documented_table(modules):
    table = PAGE.read_text("utf-8").split("## Records")[1].split("\n## ")[0]
    documented = {line for line in table.splitlines() if line.startswith("| `")}
    declared = set(map(row, records.FORMS.values()))
    changes = [f"add    {x}" for x in declared - documented]
    changes += [f"remove {x}" for x in documented - declared]
    assert not changes, "\n".join(["In docs/saved-format.md:", *changes])
    assert all(records.form_named(form.name) is form for form in records.FORMS.values())


def test_every_kind_of_fit_has_a_record_and_a_case(modules):
    covered = {type(build(name)) for name in MODELS}
    for kind in {
        kind for module in modules for kind in vars(module).values() if isinstance(kind, type)
    }:
        if issubclass(kind, lw.Fit) and not kind.__subclasses__():
            assert kind in records.FORMS
            assert kind in covered


def test_a_field_that_is_not_declared_is_an_error_at_once():
    class Pair(Record):
        first: int
        second: int = 0

    with pytest.raises(TypeError, match="Pair must list 'second'"):
        saved("pair", "first")(Pair)


def test_pickles_name_no_class_of_ours_and_open_in_a_new_process():
    data = pickle.dumps([build(name) for name in MODELS | RESULTS])
    texts = {text for _, text, _ in pickletools.genops(data) if isinstance(text, str)}
    assert {text for text in texts if "leastwise" in text} == {"leastwise.saving.records"}
    code = "import pickle, sys; print(len(pickle.load(sys.stdin.buffer)))"
    count = subprocess.check_output([sys.executable, "-c", code], input=data)
    assert int(count) == len(MODELS | RESULTS)
