"""A model in a few lines of text, or in a table."""

import math
from typing import TYPE_CHECKING, Any

from logmark._core.arrays import Array
from logmark.hmm.families.product import categorical_columns
from logmark.hmm.parameters import HMMParameters

if TYPE_CHECKING:
    import polars as pl

MOST_STATES, MOST_COLUMNS, MOST_PARAMETERS = 20, 6, 5


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def describe(title: str, parameters: HMMParameters, labels: list[Any], monitor: Any) -> str:
    chain, names = parameters.chain, parameters.encoding.names
    lines = [f"{title} with {counted(chain.states, 'state')} on {counted(len(names), 'column')}."]
    if monitor is not None and monitor.history:
        verdict = "converged" if monitor.converged else "not converged"
        lines.append(
            f"Log-likelihood {monitor.history[-1]:.3f}; {verdict} after {counted(monitor.iter, 'iteration')}."
        )
    shares = chain.stationary()
    described = [parameters.family.described(i, names) for i in range(min(len(names), MOST_COLUMNS))]
    symbolic, stays = categorical_columns(parameters.family), chain.mean_stays()
    rows = [["state", "long-run share", "mean stay", *names[:MOST_COLUMNS]]]
    for state in range(min(chain.states, MOST_STATES)):
        row = [
            str(labels[state]),
            f"{shares[state]:.1%}",
            f"{stays[state]:,.1f}" if stays[state] < math.inf else "for good",
        ]
        for i in range(min(len(names), MOST_COLUMNS)):
            if i in symbolic:
                probabilities = symbolic[i].probabilities[state]
                top = (-probabilities).argsort(kind="stable")[:3]
                row.append(", ".join(f"{symbolic[i].alphabet[j]} {probabilities[j]:.0%}" for j in top))
            else:
                row.append(_cell(described[i], state))
        rows.append(row)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    if chain.states > MOST_STATES or len(names) > MOST_COLUMNS:
        lines.append(f"At most {MOST_STATES} states and {MOST_COLUMNS} columns are shown.")
    return "\n".join(lines + _effects(parameters, labels))


def _cell(described: dict[str, Array], state: int) -> str:
    (main, values), *others = list(described.items())[:MOST_PARAMETERS]
    rest = ", ".join(f"{'sd' if name == 'std' else name} {each[state]:.3g}" for name, each in others)
    rest += ", ..." * (len(described) > MOST_PARAMETERS)
    return f"{'' if main == 'mean' else main + ' '}{values[state]:.5g} ({rest})"


def _effects(parameters: HMMParameters, labels: list[Any]) -> list[str]:
    chain, covariates = parameters.chain, parameters.encoding.covariates
    if chain.regression is None or covariates is None:
        return []
    lines = ["Shares and stays are at the covariates' means. A unit of each adds to the log-odds of a move:"]
    moves = [(i, j) for i, j in zip(*chain.transitions.nonzero(), strict=True) if i != j]
    for i, j in moves[:MOST_STATES]:
        effects = zip(covariates.names[:MOST_COLUMNS], chain.regression.coefficients[i, j], strict=False)
        lines.append(f"{labels[i]} to {labels[j]}: " + ", ".join(f"{name} {x:+.3g}" for name, x in effects))
    if len(moves) > MOST_STATES or len(covariates.names) > MOST_COLUMNS:
        lines.append(f"At most {MOST_STATES} moves and {MOST_COLUMNS} covariates are shown.")
    return lines


def tabulate(parameters: HMMParameters, labels: list[Any]) -> "pl.DataFrame":
    import polars as pl

    chain = parameters.chain
    symbolic = categorical_columns(parameters.family)
    table: dict[str, Any] = {"state": labels, "start": chain.start, "share": chain.stationary()}
    table |= {f"to_{label}": chain.transitions[:, i] for i, label in enumerate(labels)}
    if chain.regression and (covariates := parameters.encoding.covariates):
        for c, name in enumerate(covariates.names):
            table |= {
                f"to_{x}_by_{name}": chain.regression.coefficients[:, i, c] for i, x in enumerate(labels)
            }
    for i, name in enumerate(parameters.encoding.names):
        if family := symbolic.get(i):
            table |= {
                f"{name}={symbol}": family.probabilities[:, j] for j, symbol in enumerate(family.alphabet)
            }
        else:
            described = parameters.family.described(i, parameters.encoding.names)
            table |= {f"{name}_{key}": values for key, values in described.items()}
    return pl.DataFrame(table)
