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

# records: a row per weight. Its prior variance is SHARE times the member's total. A mean and a
# variance follow for each member.
PRIOR_MEAN, SHARE, USED, BELIEFS = range(4)

# members: the settings of each model in the mixture. bias: each one's belief about the bias.
TOTAL, EPSILON, WALK = range(3)
BIAS_PRIOR, BIAS_MEAN, BIAS_VARIANCE = range(3)

# counters: what changes with every row. options: what never does.
SIZE, ROWS, CELLS, CLOCK, USUALS = range(5)
NOISE, BIAS_PRIOR_VARIANCE, BASE_QUANTILE, DECAY_RATE, CAP = range(5)

# facts: what is known of each input row, then the answers. A mixture's votes may follow.
SIGN, WEIGHT, TIME, CHANCE, SCORE, SCORE_VARIANCE, VOTES = range(7)

# directory: where a model's arrays are.
INDEX, RECORDS, ORIGINS, COLUMNS, SKETCHES, COUNTERS, BIASES, SCORES = range(8)
OPTIONS, MEMBERS, PRIOR_INDEX, PRIORS, CROSSES = range(8, 13)

# A step of a program is a row number times four, plus these.
ASK, LEARN = 1, 2
