"""The one kernel behind every way of learning and predicting."""

import math
from typing import Any

import numpy as np
from numba import carray

from logmark._core.arrays import Array
from logmark._core.jit import kernel
from logmark.online import layout as at
from logmark.online.beliefs import (
    AHEAD,
    age,
    faded,
    locate,
    look_ahead,
    look_ahead_sparse,
    score,
    start_new,
    store,
    update,
)
from logmark.online.compiled import (
    address_of,
    float_table,
    floats_at,
    int_table,
    ints_at,
    keep_alive,
    part,
    row_of,
)
from logmark.online.fingerprints import mix, read_cells
from logmark.online.gaussian import absorb, corrections, forget, normal_cdf, weighted_step
from logmark.online.mixture import blend, recall_votes, record_votes, reward, weigh
from logmark.online.terms import add_crosses, add_missing, expand, note_cells

TRACE_FIELDS = ("row", "origin", "key", "value", "mean", "variance")
NO_ROOM, UNREADABLE = -1.0, -2.0

# A member's sums for a row: its bias as of that row, the whole score, and the unlikelier label's chance.
MEAN, VARIANCE, TAIL = 3, 4, 5


@kernel
def run(
    directory: Array,
    program: Array,
    resumed: bool,
    cells: Array,
    layout: Array,
    starts: Array,
    facts: Array,
    trace: Array,
) -> tuple[int, int]:
    """Ask about and learn from rows, in the order of `program`. Answers go into `facts`.

    A row is a column of `cells`, or, if there are `starts`, a stretch of its only column. The kernel
    stops at a row whose new weights do not fit, and returns the steps done and the room it needs.
    A `resumed` call takes its first row as it comes. If `trace` has room, it gets the first member's
    terms, and their number is returned in place of the room.
    """
    index, origins = int_table(directory, at.INDEX), int_table(directory, at.ORIGINS)
    columns, crosses = int_table(directory, at.COLUMNS), int_table(directory, at.CROSSES)
    records, sketches = float_table(directory, at.RECORDS), float_table(directory, at.SKETCHES)
    bias, scores = float_table(directory, at.BIASES), float_table(directory, at.SCORES)
    members = float_table(directory, at.MEMBERS)
    prior_index, priors = int_table(directory, at.PRIOR_INDEX), float_table(directory, at.PRIORS)
    counters, options = floats_at(directory[at.COUNTERS, 0]), floats_at(directory[at.OPTIONS, 0])

    widest = len(layout) if len(starts) == 0 else 0
    for row in range(len(starts) - 1):
        widest = max(widest, starts[row + 1] - starts[row])
    # Any of the layout's columns may become usual during the call, and then be missing.
    most = 3 * widest + len(crosses) + int(counters[at.USUALS]) + min(len(columns), len(layout))
    size = len(members)
    # One allocation holds the terms, the mixture's shares, each member's sums, the votes, the terms' values,
    # and spare records for terms that are not in the table, or not as they stand there.
    work = np.empty((7 + records.shape[1]) * most + scores.size + 7 * size + len(scores))
    terms = carray(ints_at(address_of(work)), (most, 6))
    shares = carray(floats_at(address_of(terms) + 8 * terms.size), scores.shape)
    sums = carray(floats_at(address_of(shares) + 8 * shares.size), (size, 6))
    votes = floats_at(address_of(sums) + 8 * sums.size)
    spare = address_of(sums) + 8 * (sums.size + size + len(scores) + most)
    values = floats_at(spare - 8 * most)
    room, noise, rate = (
        min(len(records), len(index) // 2, int(options[at.CAP])),
        options[at.NOISE],
        options[at.DECAY_RATE],
    )
    traced = 0

    for step in range(len(program)):
        row = program[step] >> 2
        first, last, lane = (starts[row], starts[row + 1], 0) if len(starts) else (0, len(layout), row)
        if lane + AHEAD < cells.shape[1]:
            look_ahead(index, records, cells, layout, lane)
        elif len(starts) and last + 4 * AHEAD < len(layout):
            look_ahead_sparse(index, records, layout, first, last)
        plain, present, usual = expand(cells, layout, first, last, lane, columns, sketches, terms, values)
        count = plain
        if usual < counters[at.USUALS]:
            count = add_missing(layout, columns, int(counters[at.USUALS]), terms, values, count)
        if len(crosses):
            count = add_crosses(crosses, terms, values, count)
        width = present + count - plain
        new = locate(index, records, terms, count)
        if new:
            share = 1.0 / max(width, counters[at.CELLS] / max(counters[at.ROWS], 1.0))
            start_new(prior_index, priors, terms, count, members, share, spare)
        now, idle = counters[at.ROWS], 0.0
        if rate > 0.0:
            now = facts[row, at.TIME] if facts[row, at.TIME] > counters[at.CLOCK] else counters[at.CLOCK]
            idle = faded(now - counters[at.CLOCK], rate)
            age(terms, count, members, now, rate, spare)

        for member in range(size):
            mean, variance = score(terms, values, count, member)
            _add_bias(
                row_of(sums, member), mean, variance, row_of(bias, member), options, counters[at.ROWS], idle
            )
        if size > 1:
            weigh(scores, shares)

        if program[step] & at.ASK and not (resumed and step == 0):
            for member in range(size):
                votes[member] = _chance(row_of(sums, member), 1.0)
            facts[row, at.CHANCE] = blend(shares, votes) if size > 1 else votes[0]
            facts[row, at.SCORE], facts[row, at.SCORE_VARIANCE] = sums[0, MEAN], sums[0, VARIANCE]
            record_votes(facts, row, votes)
        if len(trace):
            traced = _trace(trace, traced, row, terms, values, count, row_of(sums, 0))
        if not program[step] & at.LEARN:
            continue
        if counters[at.SIZE] + new > room and not (resumed and step == 0):
            return step, count

        sign, weight = facts[row, at.SIGN], facts[row, at.WEIGHT]
        for member in range(size):
            summed, rates = row_of(sums, member), row_of(members, member)
            votes[member] = _chance(summed, sign)
            pull, shrink = _step(summed, sign, votes[member], noise, weight)
            update(terms, values, count, member, pull, shrink, rates[at.TOTAL], rates[at.EPSILON], now)
            _update_bias(row_of(bias, member), summed, pull, shrink, rates, options[at.BIAS_PRIOR_VARIANCE])
        if size > 1:
            if not recall_votes(facts, row, votes):
                blend(shares, votes)
            reward(scores, votes, size, weight)
        counters[at.ROWS] += 1
        counters[at.CELLS] += width
        counters[at.CLOCK] = now
        if new or rate > 0.0:
            counters[at.SIZE] = store(
                index, records, origins, int(counters[at.SIZE]), room, terms, count, row
            )
        if usual < plain:
            note_cells(cells, layout, lane, terms, plain, columns, sketches, counters)
    keep_alive(work)
    return len(program), traced


@kernel
def run_row(
    directory: Array,
    layout: Array,
    payload: bytes,
    numbers: int,
    separator: int,
    sign: float,
    weight: float,
    time: float,
) -> float:
    """`run` on one packed row. With a sign of 0 it returns the chance, else the size of the table."""
    cells, program = np.empty((len(layout), 1), np.int64), np.empty(1, np.int64)
    if not read_cells(address_of(payload), len(payload), numbers, separator, cells):
        return UNREADABLE
    facts = np.empty((1, at.VOTES))
    facts[0, at.SIGN], facts[0, at.WEIGHT], facts[0, at.TIME] = sign, weight, time
    program[0] = at.LEARN if sign else at.ASK
    if run(directory, program, len(program) == 0, cells, layout, program[:0], facts, facts[:0])[0] == 0:
        return NO_ROOM
    return floats_at(directory[at.COUNTERS, 0])[at.SIZE] if sign else facts[0, at.CHANCE]  # type: ignore[no-any-return]


@part
def _add_bias(
    summed: Any, mean: float, variance: float, bias: Any, options: Any, rows: float, idle: float
) -> None:
    prior, offset, doubt = bias[at.BIAS_PRIOR], bias[at.BIAS_MEAN], bias[at.BIAS_VARIANCE]
    if rows == 0:  # the prior that gives this very row the base rate
        doubt = options[at.BIAS_PRIOR_VARIANCE]
        prior = offset = options[at.BASE_QUANTILE] * math.sqrt(options[at.NOISE] + variance + doubt)
    elif idle > 0.0:
        offset, doubt = forget(offset, doubt, prior, options[at.BIAS_PRIOR_VARIANCE], idle)
    summed[at.BIAS_PRIOR], summed[at.BIAS_MEAN], summed[at.BIAS_VARIANCE] = prior, offset, doubt
    summed[MEAN], summed[VARIANCE] = mean + offset, variance + doubt
    summed[TAIL] = normal_cdf(-abs(summed[MEAN]) / math.sqrt(options[at.NOISE] + summed[VARIANCE]))


@part
def _chance(summed: Any, sign: float) -> float:
    return summed[TAIL] if sign * summed[MEAN] < 0 else 1.0 - summed[TAIL]  # type: ignore[no-any-return]


@part
def _step(summed: Any, sign: float, chance: float, noise: float, weight: float) -> tuple[float, float]:
    if weight != 1.0:
        pull, shrink = weighted_step(sign * summed[MEAN], summed[VARIANCE], noise, weight)
        return sign * pull, shrink
    scale = 1.0 / math.sqrt(noise + summed[VARIANCE])
    v, w = corrections(sign * summed[MEAN] * scale, chance)
    return sign * v * scale, w * scale * scale


@part
def _update_bias(
    bias: Any, summed: Any, pull: float, shrink: float, rates: Any, prior_variance: float
) -> None:
    offset, doubt = absorb(summed[at.BIAS_MEAN], summed[at.BIAS_VARIANCE], 1.0, pull, shrink)
    offset, doubt = forget(offset, doubt, summed[at.BIAS_PRIOR], prior_variance, rates[at.EPSILON])
    bias[at.BIAS_PRIOR], bias[at.BIAS_MEAN] = summed[at.BIAS_PRIOR], offset
    bias[at.BIAS_VARIANCE] = doubt + rates[at.WALK]


@part
def _trace(trace: Array, line: int, row: int, terms: Array, values: Any, count: int, summed: Any) -> int:
    """Write TRACE_FIELDS for the bias and each term. A float holds the top 52 bits of a key exactly."""
    trace[line, 0], trace[line, 1], trace[line, 2] = row, at.BIAS, 0.5
    trace[line, 3], trace[line, 4], trace[line, 5] = 1.0, summed[at.BIAS_MEAN], summed[at.BIAS_VARIANCE]
    for term in range(count):
        line += 1
        record = floats_at(row_of(terms, term)[at.RECORD])
        trace[line, 0], trace[line, 1] = row, row_of(terms, term)[at.CELL] << 4 | row_of(terms, term)[at.PART]
        trace[line, 2], trace[line, 3] = mix(row_of(terms, term)[at.KEY]) >> 12, values[term]
        trace[line, 4], trace[line, 5] = record[at.BELIEFS], record[at.BELIEFS + 1]
    return line + 1
