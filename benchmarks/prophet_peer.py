"""Prophet as an anomaly detector: how far each channel is from Prophet's fit, in robust deviations."""

import logging

import pandas as pd


def prophet(log: pd.DataFrame) -> pd.Series:
    """One fit with Prophet's defaults for each numeric channel. `log` is indexed by time."""
    logging.getLogger("cmdstanpy").disabled = logging.getLogger("prophet.plot").disabled = True
    from prophet import Prophet

    squares = pd.DataFrame(index=range(len(log)))
    for name, values in log.select_dtypes("number").items():
        if values.nunique() > 1:
            rows = pd.DataFrame({"ds": log.index, "y": values.to_numpy(float)})
            fit = Prophet(uncertainty_samples=0).fit(rows).predict(rows[["ds"]].drop_duplicates())
            residuals = rows["y"] - rows["ds"].map(fit.set_index("ds")["yhat"])
            variance = (1.4826 * residuals.abs().median()) ** 2 + residuals.var() / 4 + 1e-12
            squares[name] = residuals.fillna(0) ** 2 / variance
    return squares.mean(axis=1).fillna(0).pow(0.5).set_axis(log.index)
