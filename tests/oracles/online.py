"""Slow, obvious versions of the online models' arithmetic."""

import copy

import numpy as np
from scipy.integrate import quad
from scipy.special import log_ndtr, ndtr, ndtri, softmax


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
        self.rows, self.recent, self.pace, self.labels, self.excess = 0, 0.5, 1.0, set(), 0.0

    def prior(self, name):
        return 0.0, 1.0 if name == "bias" else self.variance

    def score(self, row):
        terms = [(x, *self.beliefs.get(name, self.prior(name))) for name, x in ({"bias": 1} | row).items()]
        return sum(x * m for x, m, _ in terms), self.beta**2 + sum(x * x * s for x, _, s in terms)

    def chance(self, row):
        mean, spread = self.score(row)
        return ndtr(mean / np.sqrt(spread))

    def factors(self, row, label):
        (mean, spread), sign = self.score(row), 1 if label else -1
        t = sign * (mean + self.excess) / np.sqrt(spread)
        v = np.exp(-t * t / 2 - log_ndtr(t)) / np.sqrt(2 * np.pi)
        self.recent += (bool(label) - self.recent) / min(self.rows + 10, 1000)
        self.pace = min(10 * self.recent, 10 * (1 - self.recent), 1)
        self.labels.add(bool(label))
        return sign * v / np.sqrt(spread), v * (v + t) / spread, (1 - self.pace) * (len(self.labels) == 2)

    def learn(self, row, gradient, curvature, rarity, means):
        variances = {name: self.beliefs.get(name, self.prior(name))[1] for name in ["bias", *row]}
        shift = sum(means.get(name, 0) * x * variances[name] * gradient for name, x in row.items())
        limit = rarity * np.sqrt(self.score(row)[1] - self.beta**2)
        excess = np.clip(self.excess * max(1 - 2 * variances["bias"] * curvature, 0) + shift, -limit, limit)
        self.update(row, gradient, curvature, self.pace * self.walk)
        mean, variance = self.beliefs["bias"]
        self.beliefs["bias"], self.excess = (mean + self.excess - excess, variance), excess

    def update(self, row, gradient, curvature, walk):
        self.rows += 1
        for name, x in ({"bias": 1} | row).items():
            m, s = self.beliefs.get(name, self.prior(name))
            belief = m + x * s * gradient, s * (1 - x * x * s * curvature)
            m, s = toward(belief, self.prior(name), self.pace * self.epsilon)
            self.beliefs[name] = (belief[0], s + walk) if name == "bias" else (m, s)


def teach(members, row, labels, history):
    """`history` holds each past row with its weight in the means on which the members centre their values."""
    factors = [member.factors(row, label) for member, label in zip(members, labels, strict=True)]
    history.append((row, sum(curvature * rarity for _, curvature, rarity in factors)))
    total = sum(weight for _, weight in history) or 1
    means = {name: sum(weight * past.get(name, 0) for past, weight in history) / total for name in row}
    for member, own in zip(members, factors, strict=True):
        member.learn(row, *own, means)


def one_vs_rest(variance, epsilon, rows, labels):
    """Each row's probabilities. The first two labels learn from the start, and others from their arrival."""
    classes, table, history = sorted(set(labels)), [], []
    members = {label: Probit(variance, epsilon) for label in list(dict.fromkeys(labels))[:2]}
    for number, (row, label) in enumerate(zip(rows, labels, strict=True)):
        votes, unseen = (
            {own: member.chance(row) for own, member in members.items()},
            1 / (number + len(classes)),
        )
        scale = (1 - unseen * (len(classes) - len(members))) / sum(votes.values())
        table.append([votes[own] * scale if own in votes else unseen for own in classes])
        if label not in members:
            members[label] = new = Probit(variance, epsilon)
            new.labels.add(False)
            new.rows, new.recent, new.beliefs["bias"] = (
                number,
                0.0,
                (ndtri(1 / (number + 2)) * np.sqrt(3), 1.0),
            )
        teach(members.values(), row, [own == label for own in members], history)
    return np.array(table)


def regression(variance, epsilon, rows, targets):
    """Each row's prediction for far ahead, the expected size of its error, and the standardised errors."""
    model, scale, trend, answers, errors = Probit(variance, epsilon), 0.0, 0.0, [], []
    squares = [0.0]
    for number, (row, y) in enumerate(zip(rows, targets, strict=True)):
        mean, spread = model.score(row)
        answers.append((mean, scale * np.sqrt(spread)))
        error, walk = (y - mean) / np.sqrt(spread), 0.0
        if number == 0:
            model.beliefs["bias"] = y, spread - 1
            model.update(row, 0, 0, 0)
            continue
        if scale:
            errors.append(error / scale)
            limit = max(9 * np.mean(squares), np.pi / 2)
            trend = 0.8 * trend + 0.2 * np.clip(errors[-1], *np.sqrt(limit * 2 / np.pi) * np.array([-3, 3]))
            squares.append(trend**2)
            walk = max(trend**2 - limit - model.beliefs["bias"][1], 0)
        scale += (abs(error) - scale) / min((number + 2) / 3, 500)
        model.update(row, (y - mean) / spread, 1 / spread, walk)
    return *np.transpose(answers), np.array(errors)


def progressive(members, rows, labels):
    """The predictions of the members' mixture, and their final shares at each horizon."""
    discounts = np.array([[0.97], [0.999], [1.0]])
    scores, late, top, chances = np.zeros((3, len(members))), np.zeros((3, len(members))), np.zeros(3), []
    late_prior, history = np.array([0, -2, -6, -4, 0])[: len(members)], []
    for number, (row, label) in enumerate(zip(rows, labels, strict=True)):
        votes = np.array([member.chance(row) for member in members])
        blends = softmax(scores, axis=1) @ votes
        hedge = 0.25 * (number > 32)
        chances.append((1 - hedge) * softmax(top) @ blends + hedge * softmax(late[2] + late_prior) @ votes)
        if number <= 32 or number in (64, 128) or number % 256 == 0:
            copies, taken = copy.deepcopy(members), number
        means = np.array([old.score(row)[0] for old in copies])
        margins = means / np.sqrt([member.score(row)[1] for member in members])
        teach(members, row, [label] * len(members), history)
        pace = members[0].pace
        scores = (1 - pace * (1 - discounts)) * scores + np.log(votes if label else 1 - votes)
        top = (1 - pace * 0.001) * top + np.log(blends if label else 1 - blends)
        for horizon, (reach, stride) in enumerate([(16, 1), (64, 3), (256, 5)]):
            if number - taken in range(0, reach, stride):
                late[horizon] = (1 - pace * 0.002) * late[horizon] + log_ndtr(margins if label else -margins)
    return np.array(chances), softmax(late + late_prior, axis=1)


def numeric_features(name, value, past):
    """The z-score and the nine hat functions of the rank, from all past values."""
    past = np.array(past)
    spread = past.std() if len(past) else 0
    rank = ((past < value).mean() + (past <= value).mean()) / 2 if len(past) else 0.5
    hats = {(name, knot): height for knot in range(9) if (height := 1 - abs(8 * rank - knot)) > 0}
    return {name: np.clip((value - past.mean()) / spread, -5, 5) if spread else 0.0} | hats
