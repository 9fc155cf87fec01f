"""Every setting of the finder that is chosen rather than fitted. The fitted ones are in ranking/weights.json.

A "scale" is a robust standard deviation of a channel's residuals.
"""

from logmark.logs.timeline import DAY, HOUR, MINUTE

# The baseline
FEWEST_STEPS = 12  # with data, for any baseline
SHORTEST_ROUTINE = 47 * HOUR  # two days, of which one may lose an hour to daylight saving
SHORTEST_REGIME = 7 * DAY  # a new level that is undone sooner is a deviation from the old one
CHANGE_Z = 5.0  # robust z-score of a jump in level, from which the baseline starts anew
LATE = 30 * MINUTE  # by which a sharp rise or fall of the routine may come early or late
SPIKE = 4.0  # scales that one step may stand out from both its neighbours, in sums over several steps
SCALE_FLOOR = 2.0  # in overall scales; added in quadrature to each slot's own, so that plain size counts

# Evidence
LONGEST_WINDOW = 45 * HOUR  # of the scan; an episode may run on for many such windows
KNEE = 9.0  # squared z-scores grow as a logarithm past this, so that no one channel rules

# Detectors
SHORTEST_STAY = 30 * MINUTE  # at a new place or level, to count as more than passing by
SHORTEST_ABSENCE = 2 * DAY
RUN_SCALE = 10 * MINUTE  # the least scale of the lengths of silent or stuck runs
NOISY, CALM = 3.0, 6.0  # times larger, or smaller, than usual: the changes from step to step in a spell
LONGEST_JOB = 6 * HOUR  # a longer rise in the routine is no job or peak that could be missed

# Ranking
PLAIN = 4.0  # the significance from which a candidate takes in the shorter ones that it covers
QUIET = 1.5  # a log with no deviation this significant lists nothing, unless another detector is sure
SAME_EVENT = HOUR  # episodes this near are one, as are those within half the length of the longer
CANDIDATES = 400  # of one detector, that are ranked although chance could have made them
MOST_CANDIDATES = 2000  # of one detector, for one entity
