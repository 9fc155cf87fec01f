"""The one kernel behind every way of learning and predicting."""

import math
from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit import simd
from logmark._core.jit.decorators import kernel, subroutine
from logmark._core.jit.intrinsics import (
    address_of,
    array_at,
    floats_at,
    keep_alive,
    row_of,
)
from logmark.online.features.expansion import add_crosses, add_missing, expand, note_cells
from logmark.online.features.hashing import mix, read_cells
from logmark.online.kernels import records as at
from logmark.online.kernels.adf import absorb, corrections, forget, normal_cdf, weighted_step
from logmark.online.kernels.hash_table import (
    AHEAD,
    age,
    faded,
    locate,
    look_ahead,
    look_ahead_sparse,
    score,
    score_as_of,
    start_new,
    store,
    update,
)
from logmark.online.kernels.model_averaging import (
    blend,
    is_judged,
    last_snapshot,
    predict,
    reward,
    reward_late,
    weigh,
)
from logmark.online.kernels.records import WIDTH

TRACE_FIELDS = ("row", "origin", "key", "value", "mean", "variance")
_MEMBERS = (0,) * WIDTH
NO_ROOM, UNREADABLE = -1.0, -2.0


@kernel
def run(
    directory: Array,
    program: Array,
    resumed: bool,
    horizon: int,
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
    terms, and their number is returned in place of the room. A mixture answers as for `horizon`.
    """
    index, origins = (
        array_at(directory[at.INDEX, 0], np.int64, directory[at.INDEX, 1], directory[at.INDEX, 2]),
        array_at(directory[at.ORIGINS, 0], np.int64, directory[at.ORIGINS, 1], directory[at.ORIGINS, 2]),
    )
    columns, crosses = (
        array_at(directory[at.COLUMNS, 0], np.int64, directory[at.COLUMNS, 1], directory[at.COLUMNS, 2]),
        array_at(directory[at.CROSSES, 0], np.int64, directory[at.CROSSES, 1], directory[at.CROSSES, 2]),
    )
    records, sketches = (
        array_at(directory[at.RECORDS, 0], np.float64, directory[at.RECORDS, 1], directory[at.RECORDS, 2]),
        array_at(directory[at.SKETCHES, 0], np.float64, directory[at.SKETCHES, 1], directory[at.SKETCHES, 2]),
    )
    bias, scores = (
        array_at(directory[at.BIASES, 0], np.float64, directory[at.BIASES, 1], directory[at.BIASES, 2]),
        array_at(directory[at.SCORES, 0], np.float64, directory[at.SCORES, 1], directory[at.SCORES, 2]),
    )
    members, late_scores = (
        array_at(directory[at.MEMBERS, 0], np.float64, directory[at.MEMBERS, 1], directory[at.MEMBERS, 2]),
        array_at(
            directory[at.LATE_SCORES, 0],
            np.float64,
            directory[at.LATE_SCORES, 1],
            directory[at.LATE_SCORES, 2],
        ),
    )
    prior_index, priors = (
        array_at(
            directory[at.PRIOR_INDEX, 0], np.int64, directory[at.PRIOR_INDEX, 1], directory[at.PRIOR_INDEX, 2]
        ),
        array_at(directory[at.PRIORS, 0], np.float64, directory[at.PRIORS, 1], directory[at.PRIORS, 2]),
    )
    counters, options = floats_at(directory[at.COUNTERS, 0]), floats_at(directory[at.OPTIONS, 0])

    widest = len(layout) if len(starts) == 0 else 0
    for row in range(len(starts) - 1):
        widest = max(widest, starts[row + 1] - starts[row])
    # Any of the layout's columns may become usual during the call, and then be missing.
    most = 3 * widest + len(crosses) + int(counters[at.USUALS]) + min(len(columns), len(layout))
    size = members.shape[1]
    # One allocation holds the terms, the mixture's shares, the sums, each member's bias as of the row, spare
    # records for terms that are not in the table or not as they stand there, the terms' values and the votes.
    work = np.empty((7 + records.shape[1]) * most + scores.size + 10 * size + len(scores))
    terms = array_at(address_of(work), np.int64, most, 6)
    shares = array_at(address_of(terms) + 8 * terms.size, np.float64, len(scores), size + 1)
    sums = array_at(address_of(shares) + 8 * shares.size, np.float64, 6, size)
    offsets = array_at(address_of(sums) + 8 * sums.size, np.float64, size, 3)
    spare = array_at(address_of(offsets) + 8 * offsets.size, np.float64, most, records.shape[1])
    values = floats_at(address_of(spare) + 8 * spare.size)
    votes = floats_at(address_of(spare) + 8 * (spare.size + most))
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
            age(terms, count, members[at.TOTAL, 0], now, rate, spare)

        if size > 1:
            score(terms, values, count, row_of(sums, 0), simd.fill(0.0, _MEMBERS))
            weigh(scores, shares)
        else:
            score(terms, values, count, row_of(sums, 0), 0.0)
        for member in range(size):
            _add_bias(
                sums, member, row_of(offsets, member), row_of(bias, member), options, counters[at.ROWS], idle
            )

        if program[step] & at.ASK and not (resumed and step == 0):
            for member in range(size):
                votes[member] = _chance(sums, member, 1.0)
            chance = predict(shares, late_scores, horizon, counters[at.ROWS], votes) if size > 1 else votes[0]
            facts[row, at.CHANCE] = chance
            facts[row, at.SCORE], facts[row, at.SCORE_VARIANCE] = sums[at.MEAN, 0], sums[at.VARIANCE, 0]
        if len(trace):
            traced = _trace(trace, traced, row, terms, values, count, row_of(offsets, 0))
        if not program[step] & at.LEARN:
            continue
        if counters[at.SIZE] + new > room and not (resumed and step == 0):
            return step, count

        sign, weight = facts[row, at.SIGN], facts[row, at.WEIGHT]
        for member in range(size):
            votes[member] = _chance(sums, member, sign)
            _step(sums, member, sign, votes[member], noise, weight)
        if size > 1:
            blend(shares, votes)
            reward(scores, votes, weight)
            snapshot = last_snapshot(int(now))
            score_as_of(snapshot, terms, values, count, row_of(sums, 0), simd.fill(0.0, _MEMBERS))
            _judge_late(late_scores, int(now) - snapshot, sums, offsets, bias, sign, noise, weight)
            update(terms, values, count, row_of(sums, 0), row_of(members, 0), now, simd.fill(0.0, _MEMBERS))
        else:
            update(terms, values, count, row_of(sums, 0), row_of(members, 0), now, 0.0)
        for member in range(size):
            _update_bias(row_of(bias, member), row_of(offsets, member), sums, members, member, options)
        counters[at.ROWS] += 1
        counters[at.CELLS] += width
        counters[at.CLOCK] = now
        if new or rate > 0.0:
            counters[at.SIZE] = store(
                index, records, origins, int(counters[at.SIZE]), room, terms, count, row
            )
        if usual < plain:
            note_cells(cells, layout, first, last, lane, columns, sketches, counters)
    keep_alive(work)
    return len(program), traced


@kernel
def run_row(
    model: int,
    plan: int,
    width: int,
    payload: bytes,
    numbers: int,
    separator: int,
    sign: float,
    weight: float,
    time: float,
    horizon: int,
) -> float:
    """`run` on one packed row. With a sign of 0 it returns the chance, else the size of the table.

    The directory and the layout come as addresses, which cost far less to pass than arrays.
    """
    directory, layout = array_at(model, np.int64, at.TABLES, 3), array_at(plan, np.int64, width, 4)
    work = np.empty(width + 1 + at.FACTS, np.int64)
    cells = array_at(address_of(work), np.int64, width, 1)
    program = array_at(
        address_of(work) + 8 * width,
        np.int64,
        1,
    )
    facts = array_at(address_of(work) + 8 * (width + 1), np.float64, 1, at.FACTS)
    if not read_cells(address_of(payload), len(payload), numbers, separator, cells):
        return UNREADABLE
    facts[0, at.SIGN], facts[0, at.WEIGHT], facts[0, at.TIME] = sign, weight, time
    program[0] = at.LEARN if sign else at.ASK
    if (
        run(directory, program, len(program) == 0, horizon, cells, layout, program[:0], facts, facts[:0])[0]
        == 0
    ):
        return NO_ROOM
    answer: float = floats_at(directory[at.COUNTERS, 0])[at.SIZE] if sign else facts[0, at.CHANCE]
    keep_alive(work)
    return answer


@subroutine
def _add_bias(sums: Array, member: int, own: Any, bias: Any, options: Any, rows: float, idle: float) -> None:
    """Complete a member's score, and put its bias as of this row in `own`."""
    prior, offset, doubt = bias[at.BIAS_PRIOR], bias[at.BIAS_MEAN], bias[at.BIAS_VARIANCE]
    mean, variance = row_of(sums, at.MEAN)[member], row_of(sums, at.VARIANCE)[member]
    if rows == 0:  # the prior that gives this very row the base rate
        doubt = options[at.BIAS_PRIOR_VARIANCE]
        prior = offset = options[at.BASE_QUANTILE] * math.sqrt(options[at.NOISE] + variance + doubt)
    elif idle > 0.0:
        offset, doubt = forget(offset, doubt, prior, options[at.BIAS_PRIOR_VARIANCE], idle)
    own[at.BIAS_PRIOR], own[at.BIAS_MEAN], own[at.BIAS_VARIANCE] = prior, offset, doubt
    mean, variance = mean + offset, variance + doubt
    row_of(sums, at.MEAN)[member], row_of(sums, at.VARIANCE)[member] = mean, variance
    row_of(sums, at.TAIL)[member] = normal_cdf(-abs(mean) / math.sqrt(options[at.NOISE] + variance))


@subroutine
def _chance(sums: Array, member: int, sign: float) -> float:
    tail: float = row_of(sums, at.TAIL)[member]
    return tail if sign * row_of(sums, at.MEAN)[member] < 0 else 1.0 - tail


@subroutine
def _step(sums: Array, member: int, sign: float, chance: float, noise: float, weight: float) -> None:
    margin, variance = sign * row_of(sums, at.MEAN)[member], row_of(sums, at.VARIANCE)[member]
    if weight != 1.0:
        pull, shrink = weighted_step(margin, variance, noise, weight)
    else:
        scale = 1.0 / math.sqrt(noise + variance)
        v, w = corrections(margin * scale, chance)
        pull, shrink = v * scale, w * scale * scale
    row_of(sums, at.PULL)[member], row_of(sums, at.SHRINK)[member] = sign * pull, shrink


@subroutine
def _judge_late(
    late_scores: Array,
    ahead: int,
    sums: Array,
    offsets: Array,
    bias: Array,
    sign: float,
    noise: float,
    weight: float,
) -> None:
    """Score the members on what they would have said `ahead` rows ago, at the last snapshot."""
    if ahead == 0:
        for member in range(WIDTH):
            bias[member, at.BIAS_OLD_MEAN] = offsets[member, at.BIAS_MEAN]
    if is_judged(0, ahead) or is_judged(1, ahead) or is_judged(2, ahead):
        for member in range(WIDTH):
            margin = sign * (sums[at.OLD_MEAN, member] + bias[member, at.BIAS_OLD_MEAN])
            vote = normal_cdf(margin / math.sqrt(noise + sums[at.VARIANCE, member]))
            reward_late(late_scores, ahead, member, vote, weight)


@subroutine
def _update_bias(bias: Any, own: Any, sums: Array, members: Array, member: int, options: Any) -> None:
    pull, shrink = row_of(sums, at.PULL)[member], row_of(sums, at.SHRINK)[member]
    prior, epsilon = own[at.BIAS_PRIOR], row_of(members, at.EPSILON)[member]
    offset, doubt = absorb(own[at.BIAS_MEAN], own[at.BIAS_VARIANCE], 1.0, pull, shrink)
    offset, doubt = forget(offset, doubt, prior, options[at.BIAS_PRIOR_VARIANCE], epsilon)
    bias[at.BIAS_PRIOR], bias[at.BIAS_MEAN] = prior, offset
    bias[at.BIAS_VARIANCE] = doubt + row_of(members, at.WALK)[member]


@subroutine
def _trace(trace: Array, line: int, row: int, terms: Array, values: Any, count: int, bias: Any) -> int:
    """Write TRACE_FIELDS for the bias and each term. A float holds the top 52 bits of a key exactly."""
    trace[line, 0], trace[line, 1], trace[line, 2] = row, at.BIAS, 0.5
    trace[line, 3], trace[line, 4], trace[line, 5] = 1.0, bias[at.BIAS_MEAN], bias[at.BIAS_VARIANCE]
    for term in range(count):
        line += 1
        record = floats_at(row_of(terms, term)[at.RECORD])
        trace[line, 0], trace[line, 1] = row, row_of(terms, term)[at.CELL] << 4 | row_of(terms, term)[at.PART]
        trace[line, 2], trace[line, 3] = mix(row_of(terms, term)[at.KEY]) >> 12, values[term]
        trace[line, 4], trace[line, 5] = record[at.BELIEFS], record[at.BELIEFS + 1]
    return line + 1
