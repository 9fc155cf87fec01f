"""Switching autoregressions and covariates in the transitions, against statsmodels."""

import time
import warnings
from functools import partial

import numpy as np
import polars as pl
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from benchmarks.harness import Result
from logmark import hmm
from logmark.hmm import families

# States, order, covariates and steps.
SHAPES = [(2, 1, 0, 200_000), (4, 3, 0, 50_000), (2, 0, 1, 200_000), (4, 0, 3, 50_000), (3, 2, 2, 50_000)]
FIT_STEPS = 5000


def same_models(states, order, covariates, steps):
    """A model, data simulated from it, and statsmodels' model of that data with the same parameters."""
    from statsmodels.tsa.regime_switching.markov_regression import MarkovRegression

    rng, Z = np.random.default_rng(0), None
    model = hmm.AutoregressiveHMM(states, order) if order else hmm.GaussianHMM(states, "full")
    model.transmat_ = 0.8 * np.eye(states) + 0.2 * rng.dirichlet(np.full(states, 5), states)
    model.startprob_ = model.get_stationary_distribution()  # as statsmodels begins
    model.covars_ = rng.uniform(0.5, 2, (states, 1, 1))
    levels, slopes = 3.0 * np.arange(states)[:, None], rng.uniform(-0.6, 0.6, (states, order)) / max(order, 1)
    if order:
        model.intercepts_, model.coefs_ = levels, slopes[..., None, None]
    else:
        model.means_ = levels
    moves = model.transmat_[:, :-1].T
    if covariates:
        model.set_params(covariates=list(range(1, 1 + covariates)))
        model.transition_coefs_ = rng.normal(0, 0.5, (states, states, covariates))
        logits = np.dstack([np.log(model.transmat_), model.transition_coefs_])
        moves = (logits[:, :-1] - logits[:, -1:]).transpose(1, 2, 0)
        Z = rng.normal(size=(steps, covariates))
        Z[: order + 1] = 0
    y = model.sample(steps, random_state=rng, covariates=Z)[0]
    peer = MarkovRegression(
        y[order:, 0],
        states,
        exog=np.hstack([y[order - lag : -lag] for lag in range(1, order + 1)]) if order else None,
        exog_tvtp=np.c_[np.ones(steps), Z][order:] if covariates else None,
        switching_variance=True,
    )
    parameters = np.empty(peer.k_params)
    for state in range(states):
        parameters[peer.parameters[state, "regime_transition"]] = moves[..., state].ravel()
        parameters[peer.parameters[state, "exog"]] = np.r_[levels[state], slopes[state]]
    parameters[peer.parameters["variance"]] = model.covars_.ravel()
    return model, y if Z is None else np.hstack([y, Z]), peer, parameters


def cpu_time(call, budget=0.3):
    """The best CPU time in seconds, and the result."""
    times = []
    while sum(times) < budget:
        start = time.process_time()
        result = call()
        times.append(time.process_time() - start)
    return min(times), result


def five_iterations(model, X):
    fresh = clone(model).set_params(init_params="", n_iter=5, tol=-np.inf)
    vars(fresh).update({name: value for name, value in vars(model).items() if name.endswith("_")})
    return fresh.fit(X)


def compared(ours, theirs, scale=1):
    ours()
    (mine, answer), (other, expected) = cpu_time(ours), cpu_time(theirs)
    mine /= scale
    return f"{1000 * mine:,.1f} / {1000 * other:,.0f} = **{other / mine:.1f}x**", answer, expected


def operations(shape):
    model, X, peer, parameters = same_models(*shape)
    score, answer, expected = compared(partial(model.score, X), partial(peer.loglike, parameters))
    assert np.isclose(answer, expected, rtol=1e-9)
    smooth, answer, expected = compared(
        partial(model.predict_proba, X), partial(peer.smooth, parameters, return_raw=True)
    )
    assert np.allclose(answer[shape[1] :], expected.smoothed_marginal_probabilities.T, atol=1e-6)
    iteration = compared(partial(five_iterations, model, X), partial(peer._em_iteration, parameters), 5)[0]
    return [iteration, score, smooth]


def default_fits(shape):
    model, X, peer, _ = same_models(*shape[:-1], FIT_STEPS)
    fresh = clone(model).set_params(random_state=0)
    cell, fitted, expected = compared(partial(fresh.fit, X), partial(peer.fit, return_params=True))
    assert fitted.score(X) > peer.loglike(expected) - 1
    return cell


def switching():
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        rows = [
            [*shape, *operations(shape), default_fits(shape) if shape[0] == 2 else ""] for shape in SHAPES
        ]
    method = (
        "CPU milliseconds for logmark / for statsmodels' `MarkovRegression`, on one simulated column and one "
        "thread, with scores and posteriors checked equal. Order 0 is `GaussianHMM`. statsmodels' EM leaves "
        f"the covariates' coefficients alone. The default fit is on {FIT_STEPS:,} steps, and logmark's is "
        "checked to come within 1 of statsmodels' log-likelihood or above it."
    )
    headers = ["states", "order", "covariates", "steps", "EM iteration", "score", "posteriors", "default fit"]
    return Result("Autoregression and covariates", method, headers, rows)


def extensions():
    """What has no peer to compare with, beside the plain model."""
    steps, pair = 200_000, np.array([[1.0], [3.0]])
    emissions = {
        "gaussian": families.Gaussian(pair, pair),
        "gamma": families.Gamma(pair, pair),
        "lognormal": families.LogNormal(pair, pair),
        "von_mises": families.VonMises(pair, pair),
        "student_t": families.StudentT(pair, pair, 2 * pair),
        "negative_binomial": families.NegativeBinomial(pair**2, pair),
    }
    cases = [(name, name, {}, {}) for name in emissions]
    cases += [(f"gaussian, `min_stay={stay}`", "gaussian", {"min_stay": stay}, {}) for stay in (10, 100)]
    cases += [("gaussian, weights", "gaussian", {}, {"sample_weight": np.arange(1, 2001)})]
    rows, lengths = [], [100] * 2000
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for title, name, arguments, fitting in cases:
            model = hmm.MixedHMM(2, [name], init_params="", n_iter=5, tol=-np.inf, **arguments)
            model.startprob_, model.transmat_ = [0.5, 0.5], [[0.9, 0.1], [0.1, 0.9]]
            model.emissions_ = {"x": emissions[name]}
            X = model.sample(steps, random_state=0)[0]
            calls = [
                partial(model.fit, **fitting),
                partial(model.partial_fit, **fitting),
                model.score,
                model.predict,
            ]
            for call in calls:
                call(X[:200], [100, 100], **dict.fromkeys(fitting if call in calls[:2] else (), (1, 2)))
            times = [1000 * cpu_time(partial(call, X, lengths), 0.15)[0] for call in calls]
            rows.append([title, times[0] / 5, times[1] / 5, *times[2:]])
    method = "CPU milliseconds for a `MixedHMM` of two states on 2,000 simulated sequences of 100 steps."
    headers = ["model", "`fit` iteration", "`partial_fit` iteration", "score", "Viterbi"]
    return Result("Families, stays and weights", method, headers, rows)


def _extension_cases(steps):
    """A title, a model and a frame, from three states that each last ten steps or more."""
    rng = np.random.default_rng(5)
    state = np.repeat(rng.integers(1, 3, steps // 10).cumsum() % 3, 10 + rng.geometric(0.025, steps // 10))
    state = state[:steps]
    level, wave = {"x": rng.normal(2 * state)}, rng.normal(size=steps)
    for t in range(1, steps):
        wave[t] += (0.9, 0, -0.7)[state[t]] * wave[t - 1]
    counts = rng.negative_binomial(5, 5 / 10 ** (4 + state))
    for title, model, columns in (
        ("Gaussian", hmm.GaussianHMM(), level),
        ("`min_stay=10`", hmm.GaussianHMM(min_stay=10), level),
        ("a number as covariate", hmm.GaussianHMM(covariates="c"), level | {"c": wave}),
        (
            "text of 7 levels as covariate",
            hmm.GaussianHMM(covariates="c"),
            level | {"c": rng.choice(list("abcdefg"), steps)},
        ),
        ("autoregression", hmm.AutoregressiveHMM(), {"x": wave}),
        ("von Mises", hmm.MixedHMM(families=["von_mises"]), {"x": rng.vonmises(2 * state, 3)}),
        (
            "negative binomial, counts to a million",
            hmm.MixedHMM(families=["negative_binomial"]),
            {"x": counts},
        ),
    ):
        yield title, model.set_params(n_components=3, random_state=0), pl.DataFrame(columns)


def extension_interfaces():
    rows = []
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for title, model, frame in _extension_cases(100_000):
            few = frame[:300]
            stream = model.fit(few).stream()
            stream.update(row := few.row(0, named=True))
            model.predict(few)
            calls = [partial(model.fit, data) for data in (few, frame)]
            calls += [partial(model.predict, data) for data in (few, frame, frame.to_pandas())]
            calls += [lambda stream=stream, row=row: [stream.update(row) for _ in range(1000)]]
            rows.append([title, *(1000 * cpu_time(call, 0.05)[0] for call in calls)])
    return Result(
        "The extensions through each interface",
        "CPU milliseconds with the defaults, for three states on one simulated sequence in a Polars frame.",
        [
            "model",
            "`fit`, 300 steps",
            "`fit`, 100,000",
            "`predict`, 300",
            "`predict`, 100,000",
            "the same from pandas",
            "1,000 dicts, streamed",
        ],
        rows,
    )
