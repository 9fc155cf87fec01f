"""Simulated problems, and the same model in logmark and in hmmlearn."""

import logging
from dataclasses import dataclass, field

import numpy as np

import logmark.hmm


@dataclass
class Problem:
    name: str
    kind: str
    states: int
    columns: int
    steps: int
    sequences: int = 1
    arguments: dict = field(default_factory=dict)
    left_to_right: bool = False

    def parameters(self):
        rng, states, columns = np.random.default_rng(0), self.states, self.columns
        start = np.full(states, 1 / states)
        transitions = 0.8 * np.eye(states) + 0.2 * rng.dirichlet(np.ones(states), states)
        if self.left_to_right:
            start, onward = np.eye(states)[0], 1.5 * states / self.steps
            transitions = (1 - onward) * np.eye(states) + onward * np.eye(states, k=1)
            transitions[-1, -1] = 1
        values = {"startprob_": start, "transmat_": transitions}
        if self.kind in ("CategoricalHMM", "MultinomialHMM"):
            return values | {"emissionprob_": rng.dirichlet(np.ones(columns), states)}
        if self.kind == "PoissonHMM":
            return values | {"lambdas_": rng.uniform(1, 20, (states, columns))}
        shape = (states, self.arguments["n_mix"]) if self.kind == "GMMHMM" else (states,)
        if self.kind == "GMMHMM":
            values["weights_"] = rng.dirichlet(np.full(shape[1], 5), states)
        covars = rng.uniform(0.5, 2, (*shape, columns))
        if self.arguments.get("covariance_type") == "full":
            roots = rng.normal(size=(*shape, columns, columns))
            covars = roots @ roots.mT / columns + 0.5 * np.eye(columns)
        return values | {"means_": rng.normal(0, 4 / columns**0.5, (*shape, columns)), "covars_": covars}

    def model(self, library=logmark.hmm, parameters=None, **arguments):
        if self.kind == "GaussianHMM" and not self.left_to_right:
            arguments["covars_prior"] = 0  # hmmlearn's default prior would change the fit
        model = getattr(library, self.kind)(self.states, init_params="", **self.arguments | arguments)
        for name, value in (parameters or self.parameters()).items():
            setattr(model, name, value.copy())
        if self.kind == "GaussianHMM":
            model.n_features = self.columns
        return model

    def data(self):
        X = self.model().sample(self.steps * self.sequences, random_state=1)[0]
        return X, None if self.sequences == 1 else np.full(self.sequences, self.steps)


def peer():
    import hmmlearn.hmm

    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    return hmmlearn.hmm


FULL = {"covariance_type": "full"}
MAIN = [
    Problem("Gaussian diagonal, 4 states, 3 columns, 200,000 steps", "GaussianHMM", 4, 3, 200_000),
    Problem("Gaussian full, 16 states, 8 columns, 50,000 steps", "GaussianHMM", 16, 8, 50_000, 1, FULL),
    Problem("categorical, 8 states, 32 symbols, 2,000 x 50 steps", "CategoricalHMM", 8, 32, 50, 2000),
    Problem("Gaussian diagonal, 64 states, 3 columns, 20,000 steps", "GaussianHMM", 64, 3, 20_000),
]
OTHERS = [
    Problem("2 states, 1 column, 200,000 steps", "GaussianHMM", 2, 1, 200_000),
    Problem("2 states, 4 symbols, 200,000 steps", "CategoricalHMM", 2, 4, 200_000),
    Problem("100 steps, 4 states, 3 columns", "GaussianHMM", 4, 3, 100),
    Problem("100 steps, 4 states, 3 columns, full", "GaussianHMM", 4, 3, 100, 1, FULL),
    Problem("100 steps, 4 states, 8 symbols", "CategoricalHMM", 4, 8, 100),
    Problem("40 columns, diagonal, 4 states, 20,000 steps", "GaussianHMM", 4, 40, 20_000),
    Problem("40 columns, full, 4 states, 5,000 steps", "GaussianHMM", 4, 40, 5_000, 1, FULL),
    Problem("mixtures of 3, 4 states, 3 columns, 20,000 steps", "GMMHMM", 4, 3, 20_000, 1, {"n_mix": 3}),
    Problem("Poisson, 4 states, 2 columns, 50,000 steps", "PoissonHMM", 4, 2, 50_000),
    Problem(
        "multinomial, 4 states, 6 columns, 20,000 steps", "MultinomialHMM", 4, 6, 20_000, 1, {"n_trials": 20}
    ),
    Problem("left to right, 256 states, 2,000 steps", "GaussianHMM", 256, 3, 2_000, left_to_right=True),
]
