"""The one kernel behind every way of learning and predicting."""

import math

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit import kernel
from logmark.online import layout as at
from logmark.online.beliefs import age, faded, locate, look_ahead, score, start_new, store, update
from logmark.online.compiled import address_of, float_table, floats_at, int_table, part
from logmark.online.fingerprints import mix, read_cells
from logmark.online.gaussian import absorb, corrections, forget, normal_cdf, weighted_step
from logmark.online.mixture import blend, recall_votes, record_votes, reward
from logmark.online.terms import add_crosses, add_missing, expand, note_cells

TRACE_FIELDS = ("row", "origin", "key", "value", "mean", "variance")
NO_ROOM, UNREADABLE = -1.0, -2.0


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
    terms, values = np.empty((6, most), np.int64), np.empty((1 + records.shape[1]) * most + 6 * size + 3)
    spare = address_of(values) + 8 * most  # records of terms that are not in the table, or not as they stand
    # Five runs of a value per member: the bias's prior mean, mean and variance, and the score's mean and variance.
    sums = floats_at(spare + 8 * records.shape[1] * most)
    votes = floats_at(spare + 8 * (records.shape[1] * most + 5 * size))
    room, noise, rate = min(len(records), int(options[at.CAP])), options[at.NOISE], options[at.DECAY_RATE]
    traced = 0

    for step in range(len(program)):
        row = program[step] >> 2
        first, last, lane = (starts[row], starts[row + 1], 0) if len(starts) else (0, len(layout), row)
        if lane + 2 < cells.shape[1]:
            look_ahead(index, records, cells, layout, lane)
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
            prior, offset, doubt = bias[member, 0], bias[member, 1], bias[member, 2]
            if counters[at.ROWS] == 0:
                doubt = options[at.BIAS_PRIOR_VARIANCE]
                prior = offset = options[at.BASE_QUANTILE] * math.sqrt(noise + variance + doubt)
            elif idle > 0.0:
                offset, doubt = forget(offset, doubt, prior, options[at.BIAS_PRIOR_VARIANCE], idle)
            sums[member], sums[size + member], sums[2 * size + member] = prior, offset, doubt
            sums[3 * size + member], sums[4 * size + member] = mean + offset, variance + doubt

        if program[step] & at.ASK and not (resumed and step == 0):
            for member in range(size):
                votes[member] = normal_cdf(
                    sums[3 * size + member] / math.sqrt(noise + sums[4 * size + member])
                )
            facts[row, at.CHANCE] = blend(scores, votes, size) if size > 1 else votes[0]
            facts[row, at.SCORE], facts[row, at.SCORE_VARIANCE] = sums[3 * size], sums[4 * size]
            record_votes(facts, row, votes)
        if len(trace):
            traced = _trace(trace, traced, row, terms, values, count, sums[size], sums[2 * size])
        if not program[step] & at.LEARN:
            continue
        if counters[at.SIZE] + new > room and not (resumed and step == 0):
            return step, count

        sign, weight = facts[row, at.SIGN], facts[row, at.WEIGHT]
        for member in range(size):
            margin, variance = sign * sums[3 * size + member], sums[4 * size + member]
            scale = 1.0 / math.sqrt(noise + variance)
            votes[member] = normal_cdf(margin * scale)
            if weight == 1.0:
                v, w = corrections(margin * scale, votes[member])
                pull, shrink = sign * v * scale, w * scale * scale
            else:
                pull, shrink = weighted_step(margin, variance, noise, weight)
                pull *= sign
            epsilon, prior = members[member, at.EPSILON], sums[member]
            update(terms, values, count, member, pull, shrink, members[member, at.TOTAL], epsilon, now)
            offset, doubt = absorb(sums[size + member], sums[2 * size + member], 1.0, pull, shrink)
            offset, doubt = forget(offset, doubt, prior, options[at.BIAS_PRIOR_VARIANCE], epsilon)
            bias[member, 0], bias[member, 1], bias[member, 2] = (
                prior,
                offset,
                doubt + members[member, at.WALK],
            )
        if size > 1:
            if not recall_votes(facts, row, votes):
                blend(scores, votes, size)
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
def _trace(
    trace: Array, line: int, row: int, terms: Array, values: Array, count: int, bias: float, doubt: float
) -> int:
    """Write TRACE_FIELDS for the bias and each term. A float holds the top 52 bits of a key exactly."""
    trace[line, 0], trace[line, 1], trace[line, 2] = row, at.BIAS, 0.5
    trace[line, 3], trace[line, 4], trace[line, 5] = 1.0, bias, doubt
    for term in range(count):
        line += 1
        record = floats_at(terms[at.RECORD, term])
        trace[line, 0], trace[line, 1] = row, terms[at.CELL, term] << 4 | terms[at.PART, term]
        trace[line, 2], trace[line, 3] = mix(terms[at.KEY, term]) >> 12, values[term]
        trace[line, 4], trace[line, 5] = record[at.BELIEFS], record[at.BELIEFS + 1]
    return line + 1
