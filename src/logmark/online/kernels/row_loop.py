"""The one kernel behind every way of learning and predicting: expand a row, score it, update its weights."""

from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit import simd
from logmark._core.jit.decorators import kernel, subroutine
from logmark._core.jit.intrinsics import address_of, array_at, floats_at, keep_alive, row_of, struct_at
from logmark.online.features.expansion import add_crosses, add_indicators, expand, update_columns
from logmark.online.features.hashing import mix, read_cells
from logmark.online.features.quantile_sketch import SKETCH_SIZE
from logmark.online.kernels import hash_table as table
from logmark.online.kernels import model_averaging as averaging
from logmark.online.kernels import records as at
from logmark.online.kernels import update
from logmark.online.kernels.adf import decayed_share, factors

NO_ROOM, UNREADABLE = -1.0, -2.0
_MEMBERS = (0,) * at.N_MEMBERS
_TERM_WORDS, _BIAS_WORDS = at.TERM.itemsize // 8, at.BIAS_BELIEF.itemsize // 8
_CELL_WORDS, _EXAMPLE_WORDS = at.CELL.itemsize // 8, at.EXAMPLE.itemsize // 8


@kernel
def run(
    model_address: int,
    schedule: Array,
    resumed: bool,
    horizon: int,
    cells: Array,
    layout_table: Array,
    starts: Array,
    examples_address: int,
    trace_address: int,
) -> tuple[int, int]:
    """Predict and learn rows, in the order of `schedule`. Answers go into the rows' EXAMPLEs.

    `cells` is [cell, row] or, for ragged rows, [cell, 0] with the first cell of each row in `starts`. The
    kernel stops at a row whose new weights do not fit, and returns the steps done and the room it needs.
    A `resumed` call takes its first row as it comes. Unless `trace_address` is 0 it gets the first member's
    TRACED_TERMs, and their number is returned in place of the room. A mixture answers as for `horizon`.
    """
    model = struct_at(model_address, at.MODEL)
    counters, options = struct_at(model.counters, at.COUNTERS), struct_at(model.options, at.OPTIONS)
    members, timescales, fields = model.bias_rows, model.log_likelihoods_rows, model.records_width
    index = array_at(model.index, at.BUCKET, model.index_rows)
    records = array_at(model.records, np.float64, model.records_rows, fields)
    origins = array_at(model.origins, at.ORIGIN, model.origins_rows)
    columns = array_at(model.columns, at.COLUMN, model.columns_rows)
    sketches = array_at(model.sketches, np.float64, model.sketches_rows, SKETCH_SIZE)
    crosses = array_at(model.crosses, np.int64, model.crosses_rows, model.crosses_width)
    prior_index = array_at(model.prior_index, at.BUCKET, model.prior_index_rows)
    priors = array_at(model.priors, at.PRIOR, model.priors_rows)
    bias = array_at(model.bias, at.BIAS_BELIEF, members)
    hyperparameters = array_at(model.hyperparameters, np.float64, model.hyperparameters_rows, members)
    prompt = array_at(model.log_likelihoods, np.float64, timescales, members + 1)
    late = array_at(model.late_log_likelihoods, np.float64, model.late_log_likelihoods_rows, members)
    layout = array_at(address_of(layout_table), at.CELL, len(layout_table))
    examples = array_at(examples_address, at.EXAMPLE, len(starts) - 1 if len(starts) else cells.shape[1])

    widest = len(layout) if len(starts) == 0 else 0
    for row in range(len(starts) - 1):
        widest = max(widest, starts[row + 1] - starts[row])
    # Any of the layout's columns may get a missing indicator during the call.
    most = 3 * widest + len(crosses) + counters.indicators + min(len(columns), len(layout))
    # One allocation holds all working arrays, each after the one before.
    work = np.empty(
        (_TERM_WORDS + fields) * most
        + (_BIAS_WORDS + at.SCORE_QUANTITIES + 1) * members
        + prompt.size
        + timescales
    )
    terms = array_at(address_of(work), at.TERM, most)
    current_bias = array_at(address_of(terms) + 8 * _TERM_WORDS * most, at.BIAS_BELIEF, members)
    score = array_at(
        address_of(current_bias) + 8 * _BIAS_WORDS * members, np.float64, at.SCORE_QUANTITIES, members
    )
    shares = array_at(address_of(score) + 8 * score.size, np.float64, timescales, members + 1)
    scratch = array_at(address_of(shares) + 8 * shares.size, np.float64, most, fields)
    probabilities = array_at(address_of(scratch) + 8 * scratch.size, np.float64, members + timescales)

    room, rate, traced = min(len(records), len(index) // 2, options.max_weights), options.decay_rate, 0
    for step in range(len(schedule)):
        row = schedule[step] >> 2
        example = row_of(examples, row)
        first, last, dense_row = (starts[row], starts[row + 1], 0) if len(starts) else (0, len(layout), row)
        if dense_row + table.AHEAD < cells.shape[1]:
            table.prefetch_dense(index, records, cells, layout, dense_row)
        elif len(starts) and last + 4 * table.AHEAD < len(layout):
            table.prefetch_ragged(index, records, layout, first, last)

        # The row's terms, and their weights as of now.
        plain, present, indicated = expand(cells, layout, first, last, dense_row, columns, sketches, terms)
        count = plain
        if indicated < counters.indicators:
            count = add_indicators(layout, columns, counters.indicators, terms, count)
        if len(crosses):
            count = add_crosses(crosses, terms, count)
        width = present + count - plain
        new = table.locate(index, records, terms, count)
        if new:
            share = 1.0 / max(width, counters.cells / max(counters.rows, 1))
            table.start_from_priors(prior_index, priors, terms, count, hyperparameters, share, scratch)
        now, decay = float(counters.rows), 0.0
        if rate > 0.0:
            now = example.time if example.time > counters.clock else counters.clock
            decay = decayed_share(now - counters.clock, rate)
            update.decay_weights(terms, count, hyperparameters[at.PRIOR_VARIANCE, 0], now, rate, scratch)

        # Its score.
        if members > 1:
            update.sum_terms(terms, count, score, simd.fill(0.0, _MEMBERS))
            averaging.posterior_shares(prompt, shares)
        else:
            update.sum_terms(terms, count, score, 0.0)
        for member in range(members):
            update.add_bias(score, member, bias[member], current_bias[member], options, counters.rows, decay)

        if schedule[step] & at.PREDICT and not (resumed and step == 0):
            for member in range(members):
                probabilities[member] = update.likelihood(score, member, 1.0)
            example.probability, example.mu, example.sigma2 = (
                probabilities[0],
                score[at.MU, 0],
                score[at.SIGMA2, 0],
            )
            if members > 1:
                example.probability = averaging.predict(shares, late, horizon, counters.rows, probabilities)
        if trace_address:
            traced = _trace(trace_address, traced, row, terms, count, current_bias[0])
        if not schedule[step] & at.LEARN:
            continue
        if counters.weights + new > room and not (resumed and step == 0):
            return step, count

        # Its label.
        for member in range(members):
            probabilities[member] = likelihood = update.likelihood(score, member, example.y)
            mu, sigma2 = score[at.MU, member], score[at.SIGMA2, member]
            gradient, curvature = factors(example.y, mu, sigma2, options.beta2, likelihood, example.weight)
            score[at.GRADIENT, member], score[at.CURVATURE, member] = gradient, curvature
        if members > 1:
            averaging.average(shares, probabilities)
            averaging.add_log_likelihoods(prompt, probabilities, example.weight)
            snapshot, zero = averaging.last_snapshot(counters.rows), simd.fill(0.0, _MEMBERS)
            update.sum_terms_as_of(snapshot, terms, count, score, zero)
            ahead = counters.rows - snapshot
            averaging.add_late_log_likelihoods(late, ahead, score, bias, current_bias, example, options.beta2)
            update.update_weights(terms, count, score, hyperparameters, now, zero)
        else:
            update.update_weights(terms, count, score, hyperparameters, now, 0.0)
        for member in range(members):
            update.update_bias(score, member, bias[member], current_bias[member], options, hyperparameters)
        counters.rows, counters.cells, counters.clock = counters.rows + 1, counters.cells + width, now
        if new or rate > 0.0:
            counters.weights = table.store(index, records, origins, counters.weights, room, terms, count, row)
        if indicated < plain:
            update_columns(cells, layout, first, last, dense_row, columns, sketches, counters)
    keep_alive(work)
    return len(schedule), traced


@kernel
def run_row(
    model_address: int,
    layout_address: int,
    width: int,
    payload: bytes,
    numbers: int,
    separator: int,
    y: float,
    weight: float,
    time: float,
    horizon: int,
) -> float:
    """`run` on one row, packed as for `read_cells`. Returns P(+1) if y is 0, else the number of weights."""
    work = np.empty(width + 1 + _EXAMPLE_WORDS, np.int64)
    cells, schedule = (
        array_at(address_of(work), np.int64, width, 1),
        array_at(address_of(work) + 8 * width, np.int64, 1),
    )
    example_address, no_starts = address_of(schedule) + 8, array_at(address_of(work), np.int64, 0)
    if not read_cells(address_of(payload), len(payload), numbers, separator, cells):
        return UNREADABLE
    example, layout = (
        struct_at(example_address, at.EXAMPLE),
        array_at(layout_address, np.int64, width, _CELL_WORDS),
    )
    example.y, example.weight, example.time = y, weight, time
    schedule[0] = at.LEARN if y else at.PREDICT
    no_trace, resumed = len(no_starts), len(no_starts) > 0  # Numba would compile `run` again for constants
    if (
        run(model_address, schedule, resumed, horizon, cells, layout, no_starts, example_address, no_trace)[0]
        == 0
    ):
        return NO_ROOM
    counters = struct_at(struct_at(model_address, at.MODEL).counters, at.COUNTERS)
    answer: float = counters.weights if y else example.probability
    keep_alive(work)
    return answer


@subroutine
def _trace(address: int, lines: int, row: int, terms: Any, count: int, bias: Any) -> int:
    """Append the bias and each term to the TRACED_TERMs at an address, and return their number."""
    trace = array_at(address, at.TRACED_TERM, lines + 1 + count)
    line = row_of(trace, lines)
    line.row, line.cell, line.basis, line.key = row, 0, at.BIAS, 0.5
    line.x, line.mu, line.sigma2 = 1.0, bias.mu, bias.sigma2
    for i in range(count):
        line, record = row_of(trace, lines + 1 + i), floats_at(terms[i].address)
        line.row, line.cell, line.basis, line.key = (
            row,
            terms[i].cell,
            terms[i].basis,
            mix(terms[i].key) >> 12,
        )
        line.x, line.mu, line.sigma2 = terms[i].x, record[at.BELIEFS + at.MU], record[at.BELIEFS + at.SIGMA2]
    return len(trace)
