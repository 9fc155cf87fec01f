"""Public data with a number or one of several classes to predict, as (X, y) in the order of learning."""

import numpy as np
import polars as pl

from benchmarks.workspace import DATA

# The defaults were chosen on these. The others were kept aside until then.
DEVELOPED_ON = {"bike", "beijing", "approval", "chicks", "diabetes", "interstate", "grid"}
DEVELOPED_ON |= {"satimage", "glass", "segment"}
REGRESSION_CREDITS = (
    "Fanaee-T and Gama (bike); Liang et al. (beijing); FiveThirtyEight (approval) and Crowder and Hand "
    "(chicks), from river; Efron et al. (diabetes), from scikit-learn; Minnesota DOT and Hogue (interstate); "
    "AEMO (grid); CPCB India (delhi, chennai); RAND (visits) and Fair (affairs), from statsmodels"
)
CLASS_CREDITS = (
    "from UCI, Srinivasan (satimage), German (glass), Slate (letter), Catlett (shuttle), Forina (wine) and "
    "Coomans (new_thyroid); UCI's image segments, from river, and digits, from scikit-learn"
)


def _split(frame, target, shuffle=False):
    frame = frame.drop_nulls(target)
    if shuffle:
        frame = frame[np.random.default_rng(0).permutation(len(frame))]
    return frame.drop(target), frame[target].to_numpy()


def _log(name, target, *unused):
    """In time order, with the month, the weekday and any hour as text."""
    frame, time = (
        pl.read_csv(DATA / "logs" / name, try_parse_dates=True, infer_schema_length=None),
        pl.col("time"),
    )
    calendar = {"month": time.dt.month(), "weekday": time.dt.weekday(), "hour": time.dt.hour()}
    frame = frame.with_columns(**{name: part.cast(str) for name, part in calendar.items()})
    return _split(frame.drop("time", *unused), target)


def _river(name, shuffle=False):
    from river import datasets

    rows = [x | {"y": y} for x, y in getattr(datasets, name)()]
    return _split(pl.DataFrame(rows, infer_schema_length=None), "y", shuffle)


def _scikit_learn(name):
    from sklearn import datasets

    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return _split(pl.DataFrame(X).with_columns(y=y), "y", shuffle=True)


def _statsmodels(name, target):
    from statsmodels import datasets

    return _split(pl.from_pandas(getattr(datasets, name).load_pandas().data), target, shuffle=True)


def _uci(name):
    return _split(pl.read_csv(DATA / "uci" / name, infer_schema_length=None), "class", shuffle=True)


REGRESSION = {
    "bike": lambda: _log("bike/capital_bikeshare.csv.gz", "rides_registered", "rides_casual"),
    "beijing": lambda: _log("fireworks/beijing.csv.gz", "pm25"),
    "approval": lambda: _river("TrumpApproval"),
    "chicks": lambda: _river("ChickWeights"),
    "diabetes": lambda: _scikit_learn("diabetes"),
    "interstate": lambda: _log("interstate/i94.csv.gz", "vehicles"),
    "grid": lambda: _log("grid/victoria.csv.gz", "demand_mw"),
    "delhi": lambda: _log("fireworks/delhi.csv.gz", "pm2_5", "hour"),
    "chennai": lambda: _log("fireworks/chennai.csv.gz", "pm2_5", "hour"),
    "visits": lambda: _statsmodels("randhie", "mdvis"),
    "affairs": lambda: _statsmodels("fair", "affairs"),
}
CLASSES = {
    "satimage": lambda: _uci("satimage.csv.gz"),
    "glass": lambda: _uci("glass.csv"),
    "segment": lambda: _river("ImageSegments"),
    "letter": lambda: _uci("letter.csv.gz"),
    "shuttle": lambda: _uci("shuttle.csv.gz"),
    "digits": lambda: _scikit_learn("digits"),
    "wine": lambda: _uci("wine.csv"),
    "new_thyroid": lambda: _uci("new_thyroid.csv"),
}
