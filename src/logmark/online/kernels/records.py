"""The positions of fields in the arrays that the kernel shares with Python."""

# The kinds of column, in the order in which a row's cells are summed.
NUMERIC, RAW, TEXT = range(3)

# layout: a row per cell of an input row. PLACE is the column's row in `columns`, or -1 for a stranger.
SEED, KIND, PLACE, SKETCH = range(4)

# columns: a row per known column, with SEED, the rows that held it, and whether missing has a weight.
# The ROLL field is a list of its own: the places of the columns for which it has, in order of admission.
PRESENT, USUAL, ROLL = 1, 2, 3

# terms: a row per active weight of a row. CELL and PART say where it came from;
# RECORD is the address of its record.
KEY, OWNER, CELL, PART, SLOT, RECORD = range(6)

# Parts. 1 to 9 are the knots on a numeric column's rank. A missing term's CELL is the column's
# place, and a cross's is its number.
MAIN, KNOTS, ABSENT, CROSS, BIAS = 0, 9, 10, 11, 12
PART_NAMES = ["(slope)", *(f"(quantile {k / (KNOTS - 1):g})" for k in range(KNOTS)), "(missing)", "", ""]

# records: a row per weight. Its prior variance is SHARE times the member's total. BELIEFS holds groups of
# a number per member: means, variances and, in a mixture, the means as of the last snapshot.
PRIOR_MEAN, SHARE, USED, BELIEFS = range(4)
MEAN, VARIANCE, OLD_MEAN = range(3)

# members: the settings of the models in the mixture, with a column for each.
TOTAL, EPSILON, WALK = range(3)

# bias: a row per member.
BIAS_PRIOR, BIAS_MEAN, BIAS_VARIANCE, BIAS_OLD_MEAN = range(4)

# sums: a column per member. After the three groups of a row's score: the chance of the unlikelier label,
# and the two factors of the update.
TAIL, PULL, SHRINK = range(3, 6)

# counters: what changes with every row. options: what never does.
SIZE, ROWS, CELLS, CLOCK, USUALS = range(5)
NOISE, BIAS_PRIOR_VARIANCE, BASE_QUANTILE, DECAY_RATE, CAP = range(5)

# facts: what is known of each input row, then the answers.
SIGN, WEIGHT, TIME, CHANCE, SCORE, SCORE_VARIANCE, FACTS = range(7)

# directory: where a model's arrays are.
INDEX, RECORDS, ORIGINS, COLUMNS, SKETCHES, COUNTERS, BIASES, SCORES, LATE_SCORES = range(9)
OPTIONS, MEMBERS, PRIOR_INDEX, PRIORS, CROSSES, TABLES = range(9, 15)

# A step of a program is a row number times four, plus these.
ASK, LEARN = 1, 2

WIDTH = 5  # the members of a mixture
