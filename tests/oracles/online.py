"""Slow, obvious versions of the online probit's arithmetic."""

import copy

import numpy as np
from scipy.integrate import quad
from scipy.special import log_ndtr, ndtr, softmax


def exact_posterior(mean, variance, value, rest_mean, rest_variance, sign):
    """One weight's mean and variance after a label, by integration. The rest includes the noise."""

    def moment(power):
        def density(z):
            weight = mean + np.sqrt(variance) * z
            return (
                weight**power
                * np.exp(-z * z / 2)
                * ndtr(sign * (value * weight + rest_mean) / np.sqrt(rest_variance))
            )

        return quad(density, -12, 12, epsabs=0, epsrel=1e-10)[0]

    mass, first, second = map(moment, range(3))
    return first / mass, second / mass - (first / mass) ** 2


def toward(belief, prior, share):
    precision = (1 - share) / belief[1] + share / prior[1]
    return ((1 - share) * belief[0] / belief[1] + share * prior[0] / prior[1]) / precision, 1 / precision


class Probit:
    """Rows are {feature: value}, and every feature but the bias has the same prior."""

    def __init__(self, variance, epsilon, walk=0.0, beta=1.0):
        self.variance, self.epsilon, self.walk, self.beta, self.beliefs = variance, epsilon, walk, beta, {}

    def prior(self, name):
        return 0.0, 1.0 if name == "bias" else self.variance

    def score(self, row):
        terms = [(x, *self.beliefs.get(name, self.prior(name))) for name, x in ({"bias": 1} | row).items()]
        return sum(x * m for x, m, _ in terms), self.beta**2 + sum(x * x * s for x, _, s in terms)

    def chance(self, row):
        mean, spread = self.score(row)
        return ndtr(mean / np.sqrt(spread))

    def learn(self, row, label):
        (mean, spread), sign = self.score(row), 1 if label else -1
        t = sign * mean / np.sqrt(spread)
        v = np.exp(-t * t / 2 - log_ndtr(t)) / np.sqrt(2 * np.pi)
        for name, x in ({"bias": 1} | row).items():
            m, s = self.beliefs.get(name, self.prior(name))
            belief = m + sign * x * s * v / np.sqrt(spread), s * (1 - x * x * s * v * (v + t) / spread)
            m, s = toward(belief, self.prior(name), self.epsilon)
            self.beliefs[name] = m, s + self.walk * (name == "bias")


def progressive(members, rows, labels):
    """The predictions of the members' mixture, and their final shares at each horizon."""
    discounts = np.array([[0.97], [0.999], [1.0]])
    scores, late, top, chances = np.zeros((3, len(members))), np.zeros((3, len(members))), np.zeros(3), []
    late_prior = np.array([0, -2, -6, -4, 0])[: len(members)]
    for number, (row, label) in enumerate(zip(rows, labels, strict=True)):
        votes = np.array([member.chance(row) for member in members])
        blends = softmax(scores, axis=1) @ votes
        hedge = 0.25 * (number > 32)
        chances.append((1 - hedge) * softmax(top) @ blends + hedge * softmax(late[2] + late_prior) @ votes)
        scores = discounts * scores + np.log(votes if label else 1 - votes)
        top = 0.999 * top + np.log(blends if label else 1 - blends)
        if number <= 32 or number in (64, 128) or number % 256 == 0:
            copies, taken = copy.deepcopy(members), number
        means = np.array([old.score(row)[0] for old in copies])
        margins = means / np.sqrt([member.score(row)[1] for member in members])
        for horizon, (reach, stride) in enumerate([(16, 1), (64, 3), (256, 5)]):
            if number - taken in range(0, reach, stride):
                late[horizon] = 0.998 * late[horizon] + log_ndtr(margins if label else -margins)
        for member in members:
            member.learn(row, label)
    return np.array(chances), softmax(late + late_prior, axis=1)


def numeric_features(name, value, past):
    """The z-score and the nine hat functions of the rank, from all past values."""
    past = np.array(past)
    spread = past.std() if len(past) else 0
    rank = ((past < value).mean() + (past <= value).mean()) / 2 if len(past) else 0.5
    hats = {(name, knot): height for knot in range(9) if (height := 1 - abs(8 * rank - knot)) > 0}
    return {name: np.clip((value - past.mean()) / spread, -5, 5) if spread else 0.0} | hats
