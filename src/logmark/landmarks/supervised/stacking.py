"""Stacked generalisation: a logistic regression on the base models, then smoothing and Platt scaling."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from logmark._core.arrays import Array
from logmark.landmarks.supervised.base_models import NETWORKS, UNSUPERVISED, clipped_logit
from logmark.landmarks.supervised.cross_validation import average_precision
from logmark.landmarks.supervised.training_set import TrainingSet

# The normal prior on the weights, given many events: those of BASE_MODELS, then that of the finder's score.
PRIOR_MEAN = np.array([0.7, 0.25, 0.0, 0.0])
PRIOR_STD = np.array([0.3, 0.15, 0.5, 0.5])
# The prior mean of each of the last two, times the number of events: where the finder rates no labelled
# step among its top tenth, and where it rates them all so. Past a few events it falls faster still.
UNSUPERVISED_WEIGHTS, FEW = (4.0, 20.0), 3
HALF_TRUSTED = 5  # events, at which the networks' prior mean and every standard deviation are halved
MARGIN = 1.02  # by which another window must win


@dataclass(frozen=True)
class Stacker:
    """log-odds = offset + the finder's weighted log score + a moving average of the weighted base models."""

    weights: Array
    finder_weight: float
    offset: float
    width: int  # of the moving average, in steps
    threshold: float  # the probability from which an episode is a landmark

    @classmethod
    def fit(cls, training: TrainingSet, base_log_odds: Array, events: int) -> "tuple[Stacker, Array]":
        """Fit to out-of-fold log-odds, (models, rows), and also return the rows' probabilities.

        With in-sample log-odds, give `events` as 0: the weights then keep their prior.
        """
        inputs = np.vstack([base_log_odds, training.prior])
        fitted = _fit_logistic(inputs, training, *_weight_prior(training), events)
        weights, finder_weight = fitted[:-2], float(fitted[-2])
        scores, metric = weights @ base_log_odds, -1.0
        # Smoothing helps long events and ruins short ones. The default is a quarter of the event length.
        for tried in dict.fromkeys(
            training.event_length // part | 1 for part in (4, training.event_length, 2, 1)
        ):
            smooth = training.smoothed(scores, tried) + finder_weight * training.prior
            if (own := average_precision(training.labels, smooth, training.weights)) > MARGIN * metric:
                best, metric, width = smooth, own, tried
        slope, offset = _fit_logistic(best[None], training, np.ones(1), np.full(1, 0.3), events).tolist()
        slope = max(slope, 0.1)
        probabilities = expit(slope * best + offset)
        threshold = _f1_threshold(training, probabilities)
        return cls(slope * weights, slope * finder_weight, offset, width, threshold), probabilities


def _weight_prior(training: TrainingSet) -> tuple[Array, Array]:
    """Means and standard deviations. The finder counts more the fewer the labels, and the more it sees them.

    Beside a few labels most real events pass for ordinary, so precision cannot judge the finder. Recall can.
    """
    ordinary, (least, most) = ~training.labels, UNSUPERVISED_WEIGHTS
    high = np.quantile(
        training.prior[ordinary], 0.9, weights=training.weights[ordinary], method="inverted_cdf"
    )
    recall = np.mean(training.prior[training.labels] > high)
    trust, mean = training.events / (training.events + HALF_TRUSTED), PRIOR_MEAN.copy()
    mean[NETWORKS] *= trust
    mean[UNSUPERVISED:] = (least + (most - least) * recall**2) / training.events
    mean[UNSUPERVISED:] *= np.sqrt(min(1, FEW / training.events))
    return mean, trust * PRIOR_STD


def calibration_offset(odds: Array, training: TrainingSet) -> float:
    """What to add to log-odds so that they give the training set's share of landmarks."""
    return float(_fit_logistic(odds[None], training, np.ones(1), np.full(1, 1e-3), training.events)[1])


def _fit_logistic(
    columns: Array, training: TrainingSet, prior_mean: Array, prior_std: Array, events: int
) -> Array:
    """MAP logistic regression on (inputs, rows): weights of at least 0 under a normal prior, then an offset.

    The steps of an event are not independent, so each event counts as one row.
    """
    from scipy.optimize import minimize  # applying a model is spared its import

    design = np.vstack([columns, np.ones(columns.shape[1])])
    counts = training.weights * max(events, 1e-3) / (training.weights @ training.labels)
    offset = clipped_logit(training.base_rate) - np.average(prior_mean @ columns, weights=counts)
    centre, precision = np.append(prior_mean, offset), np.append(prior_std**-2.0, 1e-9)
    # The curvatures differ by up to nine orders of magnitude, so each weight is scaled by its own.
    scale = (design**2 @ counts * training.base_rate + precision) ** -0.5

    def loss_and_gradient(scaled: Array) -> tuple[float, Array]:
        weights = scale * scaled
        odds, pull = weights @ design, precision * (weights - centre)
        loss = counts @ (np.logaddexp(0, odds) - training.labels * odds) + pull @ (weights - centre) / 2
        return loss, scale * (design @ (counts * (expit(odds) - training.labels)) + pull)

    bounds = [(0, None)] * len(columns) + [(None, None)]
    fitted = minimize(loss_and_gradient, centre / scale, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-9)
    return np.asarray(scale * fitted.x)


def _f1_threshold(training: TrainingSet, probabilities: Array) -> float:
    """Half the best F1, which is the F1-optimal threshold for calibrated probabilities."""
    order = np.argsort(-probabilities, kind="stable")
    found, listed = np.cumsum((training.weights * training.labels)[order]), np.cumsum(training.weights[order])
    return float(min(0.5, max((found / (listed + found[-1])).max(), 3 * training.base_rate)))
