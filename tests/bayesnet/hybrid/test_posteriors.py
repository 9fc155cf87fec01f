from itertools import combinations

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.stats import kstest, multivariate_normal

from benchmarks.bayesnet.hybrid import simulated_mixed
from logmark import InputError, LimitError
from logmark.bayesnet import HybridNetwork
from logmark.bayesnet.hybrid import marginalise, mixed_rows, posteriors
from tests.oracles import hybrid as oracle

SHAPES = [(0, 3, 4), (1, 2, 5), (2, 0, 5), (3, 3, 1), (4, 3, 0)]


def fitted(seed, discrete, continuous):
    arcs, frame = simulated_mixed(seed, 600, discrete, continuous, 0.5)
    return HybridNetwork(arcs).fit(frame), frame


@pytest.mark.parametrize(("seed", "discrete", "continuous"), SHAPES)
def test_any_pattern_of_gaps_gives_the_enumerated_answer(seed, discrete, continuous):
    net, frame = fitted(seed, discrete, continuous)
    cases = pl.concat(
        [oracle.with_gaps(frame.head(6), share, seed) for share in (0, 0.3, 0.7)] + [frame.clear(1)]
    )
    network = oracle.components(net)
    assert_allclose(
        net.log_likelihood(cases), [oracle.infer(network, row)[0] for row in cases.to_dicts()], atol=1e-9
    )
    for name in net.nodes:
        expected = [
            [*oracle.infer(network, row | {name: None})[1][name].values()] for row in cases.to_dicts()
        ]
        if name in net.states:
            assert_allclose(net.predict_proba(cases, name), expected, atol=1e-9)
            assert net.predict(cases, name).to_list() == [net.states[name][n] for n in np.argmax(expected, 1)]
        else:
            assert_allclose(np.transpose(net.predict(cases, name, return_std=True)), expected, atol=1e-9)


@pytest.mark.parametrize("do", [{}, {"c1": 40.0}, {"d1": "b", "c2": -1.0}])
def test_queries_and_samples_under_interventions(do):
    net, _ = fitted(0, 3, 4)
    network = oracle.components(net, do)
    for evidence in {"d2": "a", "c0": 0.5, "c3": None}, {}:
        expected, found = oracle.infer(network, evidence)[1], net.query(None, evidence, do=do)
        for name in net.nodes:
            assert found[name] == pytest.approx(expected[name], abs=1e-6)
    rows = net.sample(20_000, 0, do=do)
    assert rows.columns == net.nodes
    for name, own in expected.items():
        if name in net.states:
            assert (rows[name] == "a").mean() == pytest.approx(own["a"], abs=0.015)
        else:
            assert [rows[name].mean(), rows[name].std()] == pytest.approx(
                [*own.values()], abs=own["std"] / 30 + 1e-6
            )


def test_samples_refit_to_the_same_regressions():
    net, _ = fitted(1, 1, 3)
    again = HybridNetwork(net.arcs).fit(net.sample(40_000, 0))
    for name in "c0", "c1", "c2":
        assert_allclose(*(each.table(name).select(pl.col(float)) for each in (net, again)), atol=0.1)


def test_noise_is_normal_and_independent():
    rows = np.random.default_rng(0).normal(size=(99, 3))
    net = HybridNetwork([]).fit((rows - rows.mean(axis=0)) / rows.std(axis=0, ddof=1))
    drawn = net.sample(50_001, 0).to_numpy()
    assert kstest(drawn.ravel(), "norm").pvalue > 0.01
    assert_allclose(np.corrcoef(np.hstack([drawn, drawn**2]).T), np.eye(6), atol=0.03)


def test_blocks_change_nothing(monkeypatch):
    net, frame = fitted(0, 3, 4)
    cases = oracle.with_gaps(frame, 0.1)

    def answers(rows):
        return np.column_stack(
            [net.log_likelihood(rows), net.predict(rows, "c1"), net.predict_proba(rows, "d0")]
        )

    expected = answers(cases)
    monkeypatch.setattr(mixed_rows, "BLOCK_CELLS", 1)
    monkeypatch.setattr(marginalise, "WORK_PER_CALL", 500)
    assert_allclose(answers(pl.concat([cases] * 2))[600:], expected, atol=1e-12)
    assert not len(answers(cases.clear()))


def test_too_many_unobserved_parents_are_refused():
    rng = np.random.default_rng(0)
    columns = {f"d{n}": rng.integers(0, 4, 99) for n in range(11)} | {
        f"c{n}": rng.random(99) for n in range(11)
    }
    net = HybridNetwork([(f"d{n}", f"c{n}") for n in range(11)]).fit(columns)
    with pytest.raises(LimitError, match="4,194,304 combinations of the unobserved 'd0'"):
        net.log_likelihood({name: own for name, own in columns.items() if name[0] == "c"})


def test_a_gaussian_networks_likelihood_is_the_joint_normal_density_in_any_layout(monkeypatch):
    monkeypatch.setattr(posteriors, "SWEPT_CELLS", 3500)
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(1203, 5)) @ rng.normal(size=(5, 5)) + 1e6
    net = HybridNetwork(combinations([f"x{node}" for node in range(5)], 2)).fit(rows)
    by_columns, found = np.asfortranarray(rows), net.log_likelihood(rows)
    assert_allclose(net.log_likelihood(by_columns), found, rtol=1e-12)
    assert_allclose(found, multivariate_normal(rows.mean(axis=0), np.cov(rows.T)).logpdf(rows), atol=0.1)
    by_columns[7, 2] = rows[7, 2] = np.nan
    assert_allclose(net.log_likelihood(by_columns), net.log_likelihood(rows), rtol=1e-12)
    by_columns[9, 1] = np.inf
    with pytest.raises(InputError, match="'x1' holds infinity at row 9"):
        net.log_likelihood(by_columns)
