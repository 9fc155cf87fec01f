"""How a data scientist would look for landmarks without logmark: pandas, a seasonal z-score, IsolationForest.

python -m benchmarks.usual_way LOG.csv OUT.csv
"""

import sys

import pandas as pd
from sklearn.ensemble import IsolationForest


def seasonal_z(log: pd.DataFrame) -> pd.Series:
    """Robust z-scores by hour and type of day, with a floor under the spread. `log` is indexed by time."""
    values, hours = log.select_dtypes("number"), 1 if log.index.normalize().nunique() >= 14 else 3
    slots = [log.index.day_of_week >= 5, log.index.hour // hours]
    residuals = values.sub(values.groupby(slots).transform("median"))
    typical = 1.4826 * residuals.abs().groupby(slots).transform("median")
    spreads = typical.pow(2).add(residuals.var() / 4 + 1e-12).pow(0.5)
    return residuals.div(spreads).fillna(0).pow(2).mean(axis=1).pow(0.5)


def forest(log: pd.DataFrame) -> pd.Series:
    features = pd.get_dummies(log, dtype=float).astype(float)
    features["hour"], features["weekend"] = (
        log.index.hour + log.index.minute / 60,
        1.0 * (log.index.day_of_week >= 5),
    )
    rows = features.fillna(features.median().fillna(0)).to_numpy()
    return pd.Series(-IsolationForest(random_state=0).fit(rows).score_samples(rows), log.index)


METHODS = {"seasonal z-score": seasonal_z, "IsolationForest": forest}


def scores(log: pd.DataFrame) -> pd.DataFrame:
    """Each method's score, smoothed over two hours."""
    return pd.DataFrame(
        {name: method(log).rolling("121min", center=True).mean() for name, method in METHODS.items()}
    )


def main() -> None:
    log = pd.read_csv(sys.argv[1])
    found = scores(log.set_index(pd.DatetimeIndex(pd.to_datetime(log.pop("time"), format="ISO8601"))))
    found.nlargest(200, "IsolationForest").to_csv(sys.argv[2])


if __name__ == "__main__":
    main()
