"""The memory that the kernel shares with Python: structured dtypes, and the named axes of plain arrays."""

import numpy as np


def _struct(ints: str = "", floats: str = "") -> np.dtype[np.void]:
    fields = [(name, "i8") for name in ints.split()] + [(name, "f8") for name in floats.split()]
    return np.dtype(fields, align=True)


# A state holds one or several linear models, its members, on the same terms: a single probit or regression,
# the probits of a mixture, or one for each class. A member takes one lane of a SIMD vector.
N_MEMBERS = 5  # of a mixture
CLASS_LANES = 4  # classes are padded to whole vectors of this many

# --- Input

# The kinds of column, in the order in which a row's cells are summed.
NUMERIC, RAW, TEXT = range(3)

# What a cell's column is. `place` is its position among the known columns, or -1 for an unknown one.
# Readers fill a layout as plain integers, [cell, field].
CELL = _struct("seed kind place sketch")
SEED, KIND, PLACE, SKETCH = range(4)

# A row's label y, weight and time; then the answers: P(y = +1), and the moments of its score. The first two
# classes are -1 and +1, and later ones 2, 3 and so on. In a regression y is the target.
EXAMPLE = _struct(floats="y weight time probability mu sigma2")

# A step of a schedule is a row number times four, plus these.
PREDICT, LEARN = 1, 2

# How to read a packed row: the address of its layout, its cells, and how many of them are numbers.
PACKING = _struct("layout width numbers")

# --- Terms

# An active weight of a row, and its value x. `slot` is its row in the weight table, or -1, and `address`
# that of the record to use. `cell` and `basis` say where it came from: a missing indicator's `cell` is the
# column's place, and a cross's is its number.
TERM = _struct("key column_seed cell basis slot address", "x")

# Basis functions. 1 to 9 are the knots of a linear spline on a numeric column's rank.
MAIN, KNOTS, ABSENT, CROSS, BIAS = 0, 9, 10, 11, 12
BASIS_NAMES = ["(slope)", *(f"(quantile {k / (KNOTS - 1):g})" for k in range(KNOTS)), "(missing)", "", ""]

# A term as reported to Python. Its key is scrambled, and cut to the bits that a float holds.
TRACED_TERM = _struct("row cell basis", "key x mu sigma2")

# --- The model

# `indicator` is 0, or counts from 1 the columns that have a weight for being missing. `with_indicator` is
# the inverse, a list of its own: the place of the column whose `indicator` is this position plus one.
COLUMN = _struct("seed rows_present indicator with_indicator")

# A bucket of a hash index; `slot` is -1 while it is free.
BUCKET = _struct("key slot")

# A weight's key, and the term of a block from which its name can be read.
ORIGIN = np.dtype([("key", "i8"), ("cell", "i8"), ("row", "i4"), ("basis", "i4")], align=True)

# A weight's record is a row of floats that starts with this header. Its prior variance is `prior_share`
# of a member's PRIOR_VARIANCE. The beliefs follow as [moment, lane]; only a mixture has a SNAPSHOT_MU.
# `weighted_x` over the model's `total_curvature` is the mean of its values, for `centring`.
HEADER = _struct(floats="prior_mu prior_share last_used weighted_x")
PRIOR_MU, PRIOR_SHARE, LAST_USED, WEIGHTED_X, BELIEFS = range(5)
MU, SIGMA2, SNAPSHOT_MU = range(3)

# A prior that the user gave; a share of 0 leaves the default.
PRIOR = _struct(floats="mu share")

# Each member has one. It keeps the mean of its labels too: over all rows, whose weights add up to
# `label_weight`, and over the recent ones. `centring` explains its `excess`.
BIAS_BELIEF = _struct(floats="mu sigma2 snapshot_mu label_mean label_weight recent_mean excess")

# A regression's `errors` are [horizon, field]: those of predictions for rows far ahead, and for the next row.
# The fields are their mean size and the weight behind it, and a histogram with its total count.
FAR, NEXT = range(2)
ERROR_SCALE, ERROR_WEIGHT, ERROR_COUNT, HISTOGRAM = range(4)

# Moving averages of a regression's errors, and their running moments.
SERIAL = _struct(floats="trend trend_square recent recent_size recent_square square product")

# Members are the last axis of the next two, so that one vector holds a quantity for them all.
# `hyperparameters` is [setting, member].
PRIOR_VARIANCE, EPSILON, BIAS_WALK = range(3)
# `score` is [quantity, member]: the three moments of a row's score, the probability of the less likely
# label, the two factors of the update, the share that the row's weights forget, and two terms of `centring`.
TAIL, GRADIENT, CURVATURE, FORGOTTEN, RARITY, OVERLAP, SCORE_QUANTITIES = range(3, 10)

# `prior_score` is the running mean of what the weights' prior means add to a row's score.
COUNTERS = _struct("weights rows cells indicators", "clock prior_score total_curvature")
# The base rate counts as `base_weight` labels whose mean is `base_mean`. The last of each kind belongs to one
# call: the member to trace, and the probability on each side of a regression's interval.
OPTIONS = _struct(
    "max_weights self_scaling row_horizon traced",
    "beta2 bias_sigma2 base_quantile base_mean base_weight decay_rate tail",
)

# The address and shape of each of a model's arrays. Passing an array to a kernel costs as much as reading
# a few cells, so a model passes only this.
ARRAYS = (
    "index records origins columns sketches counters bias log_likelihoods late_log_likelihoods errors "
    "serial options hyperparameters prior_index priors crosses answers"
)
MODEL = _struct(" ".join(f"{name} {name}_rows {name}_width" for name in ARRAYS.split()))
