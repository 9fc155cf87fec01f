"""Ways to look at what was read from an export."""

import numpy as np

from logmark.logs.parsing.datetimes import as_datetime


def channel(log, name):
    return log.timelines[0].values[[each.name for each in log.schema.channels].index(name)]


def total(log, name):
    return np.nansum(channel(log, name))


def by_step(log, name):
    """The steps that are neither zero nor missing, by their start."""
    pairs = zip(log.timelines[0].clock, channel(log, name), strict=True)
    return {as_datetime(start): value for start, value in pairs if value > 0}


def texts(log):
    return log.timelines[0].context["text"].to_list()
