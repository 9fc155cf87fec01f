"""The one kernel behind every way of learning and predicting: expand a row, score it, update its weights."""

from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.jit import simd
from logmark._core.jit.decorators import kernel, subroutine
from logmark._core.jit.intrinsics import address_of, array_at, floats_at, keep_alive, row_of, struct_at
from logmark.online.features.expansion import (
    Cells,
    add_crosses,
    add_indicators,
    expand,
    recall,
    remember,
    update_columns,
)
from logmark.online.features.hashing import mix
from logmark.online.features.quantile_sketch import SKETCH_SIZE
from logmark.online.kernels import (
    centring,
    forgetting,
    one_vs_rest,
    serial_errors,
    single_model,
    update,
    variants,
)
from logmark.online.kernels import hash_table as table
from logmark.online.kernels import model_averaging as averaging
from logmark.online.kernels import record_types as at
from logmark.online.kernels import regression_update as gaussian
from logmark.online.kernels.adf import factors

NEW_CLASS = -1
_BASES = at.KNOTS + 1
_ROWS_BEFORE_PACKING = 8  # full ones on end; with fewer, scattered zeros would make it a loss
_GROUP_WORDS = single_model.FIELDS * single_model.LANES
_TERM_WORDS, _BIAS_WORDS = at.TERM.itemsize // 8, at.BIAS_BELIEF.itemsize // 8


@kernel
def run(
    model_address: int,
    schedule: Array,
    resumed: bool,
    horizon: int,
    cells: Cells,
    layout_table: Array,
    starts: Array,
    examples_address: int,
    rows: int,
    trace_address: int,
    mixture: bool | None,
    classes: bool | None,
    regression: bool | None,
) -> tuple[int, int]:
    """Predict and learn rows, in the order of `schedule`. Answers go into the rows' EXAMPLEs.

    Ragged rows are one long row of `cells`, with the first cell of each in `starts`.
    The kernel stops at a row whose new weights do not fit, and returns the steps done and the room it needs,
    which is NEW_CLASS if it needs a member instead. A `resumed` call takes its first row as it comes.
    Unless `trace_address` is 0 it gets one member's TRACED_TERMs, and their number is returned in place of
    the room. A mixture or a regression answers as for `horizon`. The model's `answers`, [row, column], get
    the probabilities of more than two classes, or the ends of a regression's intervals.

    At most one of the last three is True. Numba compiles no branch for those that are None.
    """
    model = struct_at(model_address, at.MODEL)
    counters, options = struct_at(model.counters, at.COUNTERS), struct_at(model.options, at.OPTIONS)
    members = lanes = 1 if mixture is None else at.N_MEMBERS  # as constants, they unroll the loops
    if classes is not None:
        members, lanes = model.bias_rows, model.hyperparameters_width
    timescales, fields = model.log_likelihoods_rows, at.BELIEFS + lanes * (2 if mixture is None else 3)
    index = array_at(model.index, at.BUCKET, model.index_rows)
    records = array_at(model.records, np.float64, model.records_rows, fields)
    origins = array_at(model.origins, at.ORIGIN, model.origins_rows)
    columns = array_at(model.columns, at.COLUMN, model.columns_rows)
    sketches = array_at(model.sketches, np.float64, model.sketches_rows, SKETCH_SIZE)
    crosses = array_at(model.crosses, np.int64, model.crosses_rows, model.crosses_width)
    prior_index = array_at(model.prior_index, at.BUCKET, model.prior_index_rows)
    priors = array_at(model.priors, at.PRIOR, model.priors_rows)
    bias = array_at(model.bias, at.BIAS_BELIEF, members)
    hyperparameters = array_at(model.hyperparameters, np.float64, model.hyperparameters_rows, lanes)
    prompt = array_at(model.log_likelihoods, np.float64, timescales, model.log_likelihoods_width)
    late = array_at(model.late_log_likelihoods, np.float64, model.late_log_likelihoods_rows, members)
    errors = array_at(model.errors, np.float64, model.errors_rows, model.errors_width)
    serial = struct_at(model.serial, at.SERIAL)
    answers = array_at(model.answers, np.float64, model.answers_rows, model.answers_width)
    layout = array_at(address_of(layout_table), at.CELL, len(layout_table))
    examples = array_at(examples_address, at.EXAMPLE, rows)

    widest = len(layout) if len(starts) == 0 else 0
    for row in range(len(starts) - 1):
        widest = max(widest, starts[row + 1] - starts[row])
    # Any of the layout's columns may get a missing indicator during the call.
    most = (
        3 * widest + len(crosses) + counters.indicators + min(len(columns), len(layout)) + single_model.LANES
    )
    has_text = len(starts) == 0 and len(layout) > 0 and layout[-1].kind == at.TEXT  # in a dense row, last
    # Full, dense rows of numbers meet the same few weights again and again, so each is looked up only once.
    varied = has_text or len(starts) > 0 or len(crosses) > 0 or len(schedule) == 1
    needs_keys = trace_address != 0 or options.decay_rate > 0.0 or options.self_scaling > 0
    recalled = 0 if varied or needs_keys else len(layout)
    # One allocation holds all working arrays, each after the one before.
    work = np.empty(
        (_TERM_WORDS + fields) * most
        + (_BIAS_WORDS + at.SCORE_QUANTITIES + 1) * lanes
        + prompt.size
        + timescales
        + recalled * (_BASES + 1)
        + fields
        + (single_model.groups(recalled) + 1) * _GROUP_WORDS
    )
    terms = array_at(address_of(work), at.TERM, most)
    current_bias = array_at(address_of(terms) + 8 * _TERM_WORDS * most, at.BIAS_BELIEF, members)
    score = array_at(
        address_of(current_bias) + 8 * _BIAS_WORDS * members, np.float64, at.SCORE_QUANTITIES, lanes
    )
    shares = array_at(address_of(score) + 8 * score.size, np.float64, timescales, prompt.shape[1])
    scratch = array_at(address_of(shares) + 8 * shares.size, np.float64, most, fields)
    probabilities = array_at(address_of(scratch) + 8 * scratch.size, np.float64, members + timescales)

    for lane in range(members, lanes):  # padding learns nothing
        score[at.GRADIENT, lane] = score[at.CURVATURE, lane] = score[at.FORGOTTEN, lane] = 0.0

    room, rate, traced = min(len(records), len(index) // 2, options.max_weights), options.decay_rate, 0
    is_full, plain, indicated, width, new = False, 0, 0, 0, 0
    addresses = array_at(address_of(probabilities) + 8 * len(probabilities), np.int64, recalled, _BASES)
    for cell in range(recalled):
        for basis in range(_BASES):
            addresses[cell, basis] = 0
    spare = address_of(addresses) + 8 * addresses.size
    ranks = array_at(spare + 8 * fields, np.float64, recalled)
    all_raw = recalled > 0 and layout[0].kind == at.RAW and layout[-1].kind == at.RAW
    packed, packed_address = 0, (address_of(ranks) + 8 * recalled + 31) & -32  # on a whole vector
    done, count, needed, streak, rows_before = len(schedule), 0, 0, 0, counters.rows
    for step in range(len(schedule)):
        row = schedule[step] >> 2
        example = row_of(examples, row)
        first, last, dense_row = (starts[row], starts[row + 1], 0) if len(starts) else (0, len(layout), row)
        if has_text and dense_row + table.AHEAD < rows:
            table.prefetch_dense(index, records, cells, layout, dense_row)
        elif len(starts) and last + 4 * table.AHEAD < len(layout):
            table.prefetch_ragged(index, records, layout, first, last)

        # The row's terms, and their weights as of now.
        if (
            mixture is None
            and classes is None
            and packed
            and not single_model.replace_values(cells, row, count, packed)
        ):
            if counters.rows > rows_before:  # predicting writes nothing
                single_model.unpack(terms, count, packed)
            packed = 0
        if not packed:
            count = recall(cells, layout, row, sketches, addresses, ranks, terms) if is_full else 0
        if count == 0:
            plain, present, indicated = expand(
                cells, layout, first, last, dense_row, columns, sketches, terms
            )
            count = plain
            if indicated < counters.indicators:
                count = add_indicators(layout, columns, counters.indicators, terms, count)
            if len(crosses):
                count = add_crosses(crosses, terms, count)
            width = present + count - plain
            new = table.locate(index, records, terms, count)
            is_full = 0 < recalled == present == width and not new
            if is_full:
                remember(terms, count, addresses)
        if new:
            share, scaling = _share(width, counters), options.self_scaling > 0
            table.start_from_priors(
                prior_index, priors, terms, count, hyperparameters, share, scaling, scratch
            )
        now, decay = float(counters.rows), 0.0
        if rate > 0.0:
            now = example.time if example.time > counters.clock else counters.clock
            decay = forgetting.decayed_share(now - counters.clock, rate)
            forgetting.catch_up(terms, count, hyperparameters, counters.clock, rate, scratch)
        for member in range(members):
            current_bias[member].mu, current_bias[member].sigma2 = bias[member].mu, bias[member].sigma2
            if decay > 0.0:
                forgetting.pause(
                    terms, count, member, hyperparameters, bias[member], current_bias[member], decay,
                    counters.prior_score, options, regression is None,
                )  # fmt: skip

        # Its score.
        if mixture is None and classes is None and not packed:
            single_model.pad(terms, count, spare)
            streak = streak + 1 if is_full and all_raw else 0
            if streak > _ROWS_BEFORE_PACKING:
                packed, streak = packed_address, 0
                single_model.pack(terms, count, packed)
        variants.sum_terms(terms, count, packed, score, mixture, classes)
        for member in range(members):
            if counters.rows == 0:
                update.start_bias(current_bias[member], score[at.SIGMA2, member], options)
            update.add_bias(score, member, current_bias[member])
            if regression is None and (mixture is not None or schedule[step] & at.PREDICT):
                update.set_tail(score, member, options.beta2)
        if mixture is not None:
            averaging.posterior_shares(prompt, shares)
        drifts, correction = hyperparameters[at.EPSILON, 0] > 0.0, 0.0
        if regression is not None and drifts:
            correction = (1.0 - decay) * serial_errors.next_error(serial, counters.rows)

        if schedule[step] & at.PREDICT:
            example.mu, example.sigma2 = score[at.MU, 0], score[at.SIGMA2, 0]
            if regression is None:
                for member in range(members):
                    probabilities[member] = update.likelihood(score, member, 1.0)
                example.probability = probabilities[0]
            if mixture is not None:
                example.probability = averaging.predict(shares, late, horizon, counters.rows, probabilities)
            if classes is not None:
                one_vs_rest.normalise(probabilities, members, row_of(answers, row))
            if regression is not None:
                example.mu += correction if horizon < 0 else 0.0
                if len(answers):
                    own = row_of(errors, at.NEXT if horizon < 0 else at.FAR)
                    gaussian.interval(own, example, options, row_of(answers, row))
        if trace_address:
            traced = _trace(trace_address, traced, row, terms, count, current_bias, options.traced, lanes)
        if not schedule[step] & at.LEARN:
            continue
        if regression is None and example.y >= max(members, 2):
            done, needed = step, NEW_CLASS
            break
        if counters.weights + new > room and not (resumed and step == 0):
            done, needed = step, count
            break

        # Its label.
        pace, walk, rarity, rare_curvature, centred = 1.0, 0.0, 0.0, 0.0, False
        for member in range(members):
            y = example.y if classes is None else one_vs_rest.sign(example.y, member)
            if mixture is None or member == 0:  # a mixture's members share their labels
                forgetting.count_label(bias[member], y, example.weight)
            if regression is None:
                mu, sigma2 = score[at.MU, member] + bias[member].excess, score[at.SIGMA2, member]
                gradient, curvature = factors(y, mu, sigma2, options.beta2, example.weight)
                score[at.GRADIENT, member], score[at.CURVATURE, member] = gradient, curvature
                if mixture is None or member == 0:
                    pace = forgetting.pace(bias[member], y, counters.rows)
                    rarity = centring.rarity(bias[member], pace)
                walk = pace * hyperparameters[at.BIAS_WALK, member]
                score[at.RARITY, member] = rarity
                rare_curvature += rarity * curvature
                centred |= rarity > 0.0 or bias[member].excess != 0.0
            if regression is not None:
                walk = gaussian.observe(
                    errors, serial, example, score, current_bias[0], counters.rows, correction
                )
                walk = walk if drifts else 0.0
            score[at.FORGOTTEN, member] = pace * hyperparameters[at.EPSILON, member]
            update.update_bias(score, member, bias[member], current_bias[member], options, walk)
        # The columns' statistics come first, so that they run while the factors are still being worked out.
        if indicated < plain and not (is_full and all_raw):
            update_columns(cells, layout, first, last, dense_row, columns, sketches, counters)
        if regression is None and centred:
            counters.total_curvature += rare_curvature
            variants.sum_overlaps(terms, count, packed, rare_curvature, score, mixture, classes)
            for member in range(members):
                sigma2 = current_bias[member].sigma2
                centring.take_back(score, member, bias[member], sigma2, counters.total_curvature)
        if mixture is not None:
            for member in range(members):
                probabilities[member] = update.likelihood(score, member, example.y)
            averaging.average(shares, probabilities)
            averaging.add_log_likelihoods(prompt, probabilities, example.weight, pace)
            snapshot, zero = averaging.last_snapshot(counters.rows), simd.fill(0.0, variants.MEMBERS)
            update.sum_terms_as_of(snapshot, terms, count, score, zero)
            ahead, beta2 = counters.rows - snapshot, options.beta2
            averaging.add_late_log_likelihoods(late, ahead, score, bias, current_bias, example, beta2, pace)
        variants.update_weights(terms, count, packed, score, hyperparameters, now, mixture, classes)
        if options.self_scaling:
            table.rescale_priors(prior_index, priors, terms, count, hyperparameters, _share(width, counters))
        counters.rows, counters.cells, counters.clock = counters.rows + 1, counters.cells + width, now
        if rate > 0.0 and len(priors):
            forgetting.count_prior_score(terms, count, counters)
        if new or rate > 0.0:
            counters.weights = table.store(index, records, origins, counters.weights, room, terms, count, row)
    if mixture is None and classes is None and packed and counters.rows > rows_before:
        single_model.unpack(terms, count, packed)
    keep_alive(work)
    return done, traced if trace_address else needed


@subroutine
def _share(width: int, counters: Any) -> float:
    """Each column's share of the prior variance, in a row of this width or of the usual one if wider."""
    return 1.0 / max(width, counters.cells / max(counters.rows, 1))


@subroutine
def _trace(
    address: int, lines: int, row: int, terms: Any, count: int, bias: Any, member: int, lanes: int
) -> int:
    """Append the bias and each term to the TRACED_TERMs at an address, and return their number."""
    trace = array_at(address, at.TRACED_TERM, lines + 1 + count)
    line = row_of(trace, lines)
    line.row, line.cell, line.basis, line.key = row, 0, at.BIAS, 0.5
    line.x, line.mu, line.sigma2 = 1.0, bias[member].mu, bias[member].sigma2
    for i in range(count):
        line, record = row_of(trace, lines + 1 + i), floats_at(terms[i].address + 8 * member)
        line.row, line.cell, line.basis, line.key = (
            row,
            terms[i].cell,
            terms[i].basis,
            mix(terms[i].key) >> 12,
        )
        line.x, line.mu, line.sigma2 = (
            terms[i].x,
            record[at.BELIEFS + at.MU],
            record[at.BELIEFS + at.SIGMA2 * lanes],
        )
    return len(trace)
