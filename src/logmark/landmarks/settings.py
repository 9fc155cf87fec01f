"""The finder's thresholds that are chosen rather than fitted. The fitted ones are in ranking/weights.json.

A "scale" is a robust standard deviation of a channel's residuals.
"""

from logmark.logs.timeline import DAY, HOUR, MINUTE

# The baseline
FEWEST_STEPS = 12  # with data, for any baseline
SHORTEST_ROUTINE = 47 * HOUR  # two days, of which one may lose an hour to daylight saving
SHORTEST_REGIME = 7 * DAY  # a new level that is undone sooner is a deviation from the old one
SHORTEST_CALIBRATION = 7 * DAY  # of data, to learn how far a log usually strays from a given routine
CHANGE_Z = 5.0  # robust z-score of a jump in level, from which the baseline starts anew
LATE = 30 * MINUTE  # by which a sharp rise or fall of the routine may come early or late
SPIKE = 4.0  # scales that one step may stand out from both its neighbours, in sums over several steps
SCALE_FLOOR = 2.0  # in overall scales; added in quadrature to each slot's own, so that plain size counts
CLIP = 2.5  # scales, at which residuals are cut, so that landmarks do not become the routine
LEAST_SCALE = 0.02  # of the range of a channel's usual week: less would not show in a plot
UNIT_SCALE = 1 / 3  # the least scale of whole numbers and flags: one more is never a wonder
RARITY_SCALE = 0.25  # nats; the least scale of a category's surprisal
QUIETEST_REGIME = 0.25  # the least scale of a regime, against the channel's
FEWEST_MONTHS = 3  # to learn a monthly cycle
MONTHLY_Z = 2.5  # scales off the routine, which a day of the month must pass in two months out of three
SEASON_SLACK = 21  # days by which a season may start early or late

# Evidence
LONGEST_WINDOW = 45 * HOUR  # of the scan; an episode may run on for many such windows
KNEE = 9.0  # squared z-scores grow as a logarithm past this, so that no one channel rules

# Deviations
THIN_TAILED = 8  # despiked steps, whose sum has a thin tail
TAIL_QUANTILES = (0.7, 0.94), (0.8, 0.98)  # two ranges, to which Tukey's g is fitted
TAIL_DOUBT = 1.5  # times one over the root of the count, added to g
HEAVY = 0.4  # the g / B, on both sides, at which a tail counts as half normal

# Records
RECORD_MARGIN = 2.0  # times as far from the usual as any other stretch
RECORD_RESIDUAL = 2.0  # scales; the end of a steady trend is no record
TAIL_INDICES = 0.2, 0.35  # of the power laws that stand in for a normal and for a log-normal tail

# First times and combinations
SHORTEST_STAY = 30 * MINUTE  # at a new place or level, to count as more than passing by
FIRST_STAY = 6.0  # the significance of the shortest stay; a new level needs no null model

# Silence, stuck values, absences and outages
RUN_SCALE = 10 * MINUTE  # the least scale of the lengths of silent or stuck runs
SHORTEST_ABSENCE = 2 * DAY
NEAR_LOWEST = 0.25  # of the way from a channel's floor to its ordinary day
ZERO_SHARE, LOW_SHARE = 0.01, 0.3  # of the expected value: at zero, and nearly so
BUSY = 3.0  # scales between zero and the expected value, for zero to be an outage

# Noisy and calm spells
NOISY, CALM = 3.0, 6.0  # times larger, or smaller, than usual: the changes from step to step
SHORTEST_SPELL = 3  # blocks of an hour, or of six steps
LEAST_CHANGE = 0.02  # scales; added to each change, so that none is infinitely calm

# Missed jobs and peaks
LONGEST_JOB = 6 * HOUR  # a longer rise in the routine cannot be missed
JOB_HEIGHT = 3.0  # scales above the hours around it
JOB_TOLERANCE = 0.3  # a rise is missed if what is lacking is the whole of it, give or take this share
FEWEST_JOBS = 7  # to know that they are to be expected

# Days of another shape
FEWEST_DAY_PARTS = 8
TEMPLATE_GAIN = 2.5  # a template fits a day if it makes the squared error this many times smaller
BALANCE = 0.4  # residuals lie on both sides if their sum is under this share of their sizes

# Ranking
MOSTLY = 0.7  # the share of an episode that a candidate must cover to speak for it
RESTLESS = 14  # deviations; a log with so many of some significance is simply restless
PLAINER = 3  # times the significance of another, to be far plainer than it
RECORD_DISCOUNT = 0.6  # taken off the significance of a record, where it is set beside those of deviations
FEWEST_REPEATS = 3  # landmarks in a group; two are as quickly read as folded
REPEAT_FACTOR = 2.5  # within which the lengths of repeats agree, and their sizes
OTHER_SCALE = 8  # a plain episode this many times longer than its neighbour is another event
SAME_EVENT = HOUR  # episodes this near are one, as are those within half the length of the longer
CANDIDATES = 400  # of one detector, that are ranked although chance could have made them
MOST_CANDIDATES = 2000  # of one detector, for one entity
