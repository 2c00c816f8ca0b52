"""One adapter for each peer."""

import re

import pandas as pd

from ..harness import Contender
from ..r import r_contender

FUNCTIONS = {"ols": "feols", "iv": "feols", "poisson": "fepois"}


def fixest(model: str, formula: str, table: pd.DataFrame, cluster: str) -> Contender:
    """The warm-up call builds the data frame, with integer labels."""
    used = [name for name in table.columns if name in re.findall(r"\w+", formula)]
    arrays = {
        name: table[name].cat.codes if table[name].dtype == "category" else table[name]
        for name in used
    }
    columns = ", ".join(
        f"{name} = as.integer({name})" if values.dtype.kind == "i" else f"{name} = {name}"
        for name, values in arrays.items()
    )
    call = (
        f'{{if (!exists("rows")) rows <- data.frame({columns}); '
        f"{FUNCTIONS[model]}({formula}, rows, "
        f"cluster = ~{cluster}, nthreads = 2, lean = TRUE, notes = FALSE)}}"
    )
    numbers = {name: values.to_numpy() for name, values in arrays.items()}
    return r_contender("fixest", call, "coef(fit)", None, **numbers)


def pyfixest(
    demeaner: str, model: str, formula: str, table: pd.DataFrame, cluster: str
) -> Contender:
    import pyfixest as pf

    fit = getattr(pf, FUNCTIONS[model])
    options = {"demeaner": getattr(pf, demeaner)(), "lean": True, "store_data": False}
    names = re.findall(r"\w+", re.sub(r".*?~([^|]*)\|[^|]*(?:\|(.*)~.*)?", r"\2 \1", formula))
    return Contender(
        lambda: fit(formula, table, vcov={"CRV1": cluster}, copy_data=False, **options).coef(),
        lambda coef: coef[names],
    )
