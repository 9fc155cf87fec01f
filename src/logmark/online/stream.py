"""The one kernel behind every way of learning and predicting."""

import math

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit import kernel
from logmark.online import layout as at
from logmark.online.beliefs import age, faded, fetch, home, score, start_new, store, update
from logmark.online.gaussian import absorb, corrections, forget, normal_cdf, weighted_step
from logmark.online.memory import prefetch
from logmark.online.mixture import blend, reward
from logmark.online.terms import add_crosses, add_missing, expand, note_cells

TRACE = np.dtype(
    [("row", "i8"), ("origin", "i8"), ("key", "i8"), ("value", "f8"), ("mean", "f8"), ("variance", "f8")]
)


@kernel
def run(
    program: Array,
    resumed: bool,
    cells: Array,
    layout: Array,
    starts: Array,
    facts: Array,
    answers: Array,
    trace: Array,
    index: Array,
    records: Array,
    origins: Array,
    columns: Array,
    sketches: Array,
    counters: Array,
    bias: Array,
    scores: Array,
    options: Array,
    members: Array,
    prior_index: Array,
    priors: Array,
    crosses: Array,
) -> tuple[int, int]:
    """Ask about and learn from rows, in the order of `program`.

    A row is a column of `cells`, or, if there are `starts`, a stretch of its only column. The kernel
    stops at a row whose new weights do not fit, and returns the steps done and the room it needs.
    A `resumed` call takes its first row as it comes. If `trace` has room, it gets the first member's
    terms, and their number is returned in place of the room.
    """
    widest = len(layout) if len(starts) == 0 else 0
    for row in range(len(starts) - 1):
        widest = max(widest, starts[row + 1] - starts[row])
    most = 3 * widest + len(crosses) + int(counters[at.USUALS]) + (widest if len(program) > 1 else 0)
    most += min(len(columns), len(layout)) if len(starts) else 0  # columns that may yet become usual
    size = len(members)
    terms, values = np.empty((5, most), np.int64), np.empty(most)
    held, sums = np.empty((records.shape[1], most)), np.empty((size, 5))
    chances, blends = np.empty(size), np.empty(3)
    room, noise, rate = min(len(records), int(options[at.CAP])), options[at.NOISE], options[at.DECAY_RATE]
    traced = 0

    for step in range(len(program)):
        row, learning = program[step] >> 2, program[step] & at.LEARN
        first, last, lane = (starts[row], starts[row + 1], 0) if len(starts) else (0, len(layout), row)
        if len(starts) == 0 and row + 2 < cells.shape[1]:
            for cell in range(last):
                place = home(layout[cell, at.SEED] ^ cells[cell, row + 2], len(index) - 1)
                prefetch(np.int64(index.ctypes.data) + 16 * place)
                slot = index[home(layout[cell, at.SEED] ^ cells[cell, row + 1], len(index) - 1), 1]
                prefetch(np.int64(records.ctypes.data) + records.strides[0] * slot)
                prefetch(np.int64(records.ctypes.data) + records.strides[0] * (slot + 1) - 8)

        count, width, usual = expand(cells, layout, first, last, lane, columns, sketches, terms, values)
        plain = count
        if usual < counters[at.USUALS]:
            count = add_missing(layout, columns, int(counters[at.USUALS]), terms, values, count)
        if len(crosses):
            count = add_crosses(crosses, terms, values, count)
        width += count - plain
        new = fetch(index, records, terms, count, held)
        if new:
            share = 1.0 / max(width, counters[at.CELLS] / max(counters[at.ROWS], 1.0))
            start_new(terms, count, prior_index, priors, members, share, held)
        now, idle = counters[at.ROWS], 0.0
        if rate > 0.0:
            now = facts[row, at.TIME] if facts[row, at.TIME] > counters[at.CLOCK] else counters[at.CLOCK]
            idle = faded(now - counters[at.CLOCK], rate)
            age(held, count, members, now, rate)

        sign = facts[row, at.SIGN]
        for member in range(size):
            mean, variance = score(held, values, count, member)
            prior, offset, doubt = bias[member, 0], bias[member, 1], bias[member, 2]
            if counters[at.ROWS] == 0:
                doubt = options[at.BIAS_PRIOR_VARIANCE]
                prior = offset = options[at.BASE_QUANTILE] * math.sqrt(noise + variance + doubt)
            elif idle > 0.0:
                offset, doubt = forget(offset, doubt, prior, options[at.BIAS_PRIOR_VARIANCE], idle)
            sums[member, 0], sums[member, 1], sums[member, 2] = prior, offset, doubt
            sums[member, 3], sums[member, 4] = mean + offset, variance + doubt

        if program[step] & at.ASK and not (resumed and step == 0):
            for member in range(size):
                chances[member] = normal_cdf(sums[member, 3] / math.sqrt(noise + sums[member, 4]))
            answers[row, at.CHANCE] = blend(scores, chances, blends) if size > 1 else chances[0]
            answers[row, at.SCORE], answers[row, at.SCORE_VARIANCE] = sums[0, 3], sums[0, 4]
        if len(trace):
            traced = _trace(trace, traced, row, terms, values, count, held, sums[0, 1], sums[0, 2])
        if not learning:
            continue
        if counters[at.SIZE] + new > room and not (resumed and step == 0):
            return step, count

        weight = facts[row, at.WEIGHT]
        for member in range(size):
            margin, variance = sign * sums[member, 3], sums[member, 4]
            scale = 1.0 / math.sqrt(noise + variance)
            chances[member] = normal_cdf(margin * scale)
            if weight == 1.0:
                v, w = corrections(margin * scale, chances[member])
                pull, shrink = v * scale, w * scale * scale
            else:
                pull, shrink = weighted_step(margin, variance, noise, weight)
            epsilon = members[member, at.EPSILON]
            update(held, values, count, member, sign * pull, shrink, members[member, at.TOTAL], epsilon)
            offset, doubt = absorb(sums[member, 1], sums[member, 2], 1.0, sign * pull, shrink)
            offset, doubt = forget(offset, doubt, sums[member, 0], options[at.BIAS_PRIOR_VARIANCE], epsilon)
            bias[member, at.BIAS_PRIOR], bias[member, at.BIAS_MEAN] = sums[member, 0], offset
            bias[member, at.BIAS_VARIANCE] = doubt + members[member, at.WALK]
        if size > 1:
            blend(scores, chances, blends)
            reward(scores, chances, blends, weight)
        counters[at.ROWS] += 1
        counters[at.CELLS] += width
        counters[at.CLOCK] = now
        store(index, records, origins, counters, terms, count, held, row, room)
        note_cells(cells, layout, lane, terms, plain, columns, sketches, counters)
    return len(program), traced


@kernel
def _trace(
    trace: Array,
    line: int,
    row: int,
    terms: Array,
    values: Array,
    count: int,
    held: Array,
    bias_mean: float,
    bias_variance: float,
) -> int:
    bits = trace.view(np.int64)
    bits[line, 0], bits[line, 1], bits[line, 2] = row, at.BIAS, 0
    trace[line, 3], trace[line, 4], trace[line, 5] = 1.0, bias_mean, bias_variance
    for term in range(count):
        line += 1
        bits[line, 0], bits[line, 2] = row, terms[at.KEY, term]
        bits[line, 1] = terms[at.CELL, term] << 4 | terms[at.PART, term]
        trace[line, 3], trace[line, 4] = values[term], held[at.BELIEFS, term]
        trace[line, 5] = held[at.BELIEFS + 1, term]
    return line + 1
