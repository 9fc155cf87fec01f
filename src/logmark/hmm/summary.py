"""A model in a few lines of text, or in a table."""

import math
from typing import TYPE_CHECKING, Any

from logmark.hmm.families.product import categorical_columns
from logmark.hmm.parameters import HMMParameters

if TYPE_CHECKING:
    import polars as pl

MOST_STATES, MOST_COLUMNS = 20, 6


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
    shares, (means, variances) = chain.stationary(), parameters.family.moments()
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
                row.append(f"{means[state, i]:.5g} (sd {variances[state, i] ** 0.5:.3g})")
        rows.append(row)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines += ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    if chain.states > MOST_STATES or len(names) > MOST_COLUMNS:
        lines.append(f"At most {MOST_STATES} states and {MOST_COLUMNS} columns are shown.")
    return "\n".join(lines)


def tabulate(parameters: HMMParameters, labels: list[Any]) -> "pl.DataFrame":
    import polars as pl

    chain = parameters.chain
    means, variances = parameters.family.moments()
    symbolic = categorical_columns(parameters.family)
    table: dict[str, Any] = {"state": labels, "start": chain.start, "share": chain.stationary()}
    table |= {f"to_{label}": chain.transitions[:, i] for i, label in enumerate(labels)}
    for i, name in enumerate(parameters.encoding.names):
        if family := symbolic.get(i):
            table |= {
                f"{name}={symbol}": family.probabilities[:, j] for j, symbol in enumerate(family.alphabet)
            }
        else:
            table |= {f"{name}_mean": means[:, i], f"{name}_std": variances[:, i] ** 0.5}
    return pl.DataFrame(table)
