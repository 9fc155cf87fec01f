import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import average_precision_score

from logmark._core.frames.columns import Column
from logmark.landmarks.evaluation.metrics import compute_metrics
from logmark.landmarks.network.attributes import AttributeGroup, identifier
from logmark.landmarks.network.noisy_or import fit_noisy_or, noisy_or
from logmark.landmarks.network.subnetwork import fit_tables
from logmark.landmarks.supervised.cross_validation import (
    average_precision,
    day_folds,
    stratified_subsample,
    take_rows,
)
from logmark.landmarks.supervised.decoding import decode_episodes
from logmark.landmarks.supervised.features import mean_around
from tests.oracles import labelled as oracle

seeds = st.integers(0, 10**6)


@given(seeds, st.sampled_from([1, 3, 9, 301]))
def test_means_around_steps_match_the_oracle(seed, width):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random(120) < 0.4, np.nan, rng.normal(size=120)).astype(np.float32)
    steps = np.flatnonzero(rng.random(120) < rng.random())
    assert_allclose(mean_around(values, steps, width), oracle.mean_around(values, steps, width), atol=1e-6)


@given(seeds, st.booleans())
def test_bins_match_the_oracle(seed, whole):
    rng = np.random.default_rng(seed)
    values = rng.integers(-9, rng.integers(-8, 9), 200)
    values = values if whole else np.where(rng.random(200) < 0.1, np.nan, values / 3)
    group = AttributeGroup.find("g", [Column("x", values)], set())
    codes = group.encode({"x": Column("x", values)}, 200)[1]
    assert codes.tolist() == oracle.bins(values, group.attributes[0].cuts)
    assert codes.max() < len(group.attributes[0].states)


@pytest.mark.parametrize(("usual", "rare"), [(0, 1), (1, 0)])
def test_a_rare_flag_gets_a_bin_of_its_own(usual, rare):
    column = Column("x", np.where(np.arange(100_000) == 77, rare, usual))
    codes = AttributeGroup.find("g", [column], set()).encode({"x": column}, 100_000)[1]
    assert np.flatnonzero(codes != codes[0]).tolist() == [77]


def test_names_become_distinct_identifiers():
    taken = {"landmark"}
    names = [identifier(text, taken) for text in ("a b", "a,b", "2nd", "table", "", "landmark")]
    assert names == ["a_b", "a_b_2", "_2nd", "_table", "_", "landmark_2"]


@given(seeds)
def test_average_precision_is_that_of_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    labels, scores, weights = np.append(True, rng.random(50) < 0.3), rng.integers(8, size=51), rng.random(51)
    expected = average_precision_score(labels, scores, sample_weight=weights)
    assert average_precision(labels, scores, weights) == pytest.approx(expected)


def test_the_interval_resamples_whole_days():
    rng = np.random.default_rng(0)
    days, labels = np.arange(600) // 20, rng.random(600) < 0.1
    scores = labels * rng.random(30)[days] * 3 + rng.normal(size=600)
    draws = rng.multinomial(30, np.full(30, 1 / 30), 400)
    slow = [average_precision(labels, scores, draw[days].astype(float)) for draw in draws]
    found = compute_metrics(labels, scores, scores > 1, days, 0)
    assert_allclose([found["low"], found["high"]], np.percentile(slow, [2.5, 97.5]), atol=0.03)
    assert found["spread"] == pytest.approx(((scores > 1) == labels).reshape(30, 20).mean(axis=1).std())


def test_folds_keep_days_whole_and_share_the_landmarks():
    days = np.arange(1000) // 10
    labels = (days < 10) & (np.arange(1000) % 10 == 0)
    folds, marked = day_folds(days, labels)
    assert marked == 10
    assert (folds.reshape(100, 10) == folds[::10, None]).all()
    assert np.bincount(folds, labels).max() <= 3


def test_thinned_rows_stand_for_all():
    labels = np.arange(1000) % 50 == 0
    rows, weights = stratified_subsample(labels, 100)
    assert (labels[rows].sum(), len(rows)) == (20, 120)
    assert weights.sum() == pytest.approx(1000)


def test_runs_of_rows_are_taken_like_any_others():
    codes, rows = np.arange(20_000).reshape(2, -1), np.r_[5:2000, 4000:7000]
    assert_array_equal(take_rows(codes, rows), codes[:, rows])


def test_held_out_odds_are_those_of_tables_counted_without_the_fold():
    rng = np.random.default_rng(0)
    labels, folds = rng.random(400) < 0.3, np.arange(400) // 80
    columns = {name: Column(name, rng.integers(2, size=400) + labels) for name in "ab"}
    group, parents = AttributeGroup.find("g", list(columns.values()), set()), [[], [0], [0, 1]]
    codes, scored = np.vstack([group.encode(columns, 400, labels), folds.astype(np.int16)]), np.arange(80)
    odds = fit_tables(group, parents, codes, scored)[1]
    network = fit_tables(group, parents, codes[:, 80:].copy(), scored)[0].network(group)
    probabilities = network.predict_proba({"a": codes[1, :80], "b": codes[2, :80]}, group.node, codes=True)
    assert_allclose(odds, np.log(probabilities[:, 1] / probabilities[:, 0]))


def test_the_final_table_is_recovered_and_leans_to_equal_weights():
    rng, true = np.random.default_rng(0), np.array([0.9, 0.2, 0.02])
    probabilities = rng.beta(0.3, 2, (2, 20_000))
    labels, ones = rng.random(20_000) < noisy_or(probabilities, true), np.ones(20_000)
    assert_allclose(fit_noisy_or(probabilities, labels, ones, 3000), true, atol=0.04)
    assert np.ptp(fit_noisy_or(probabilities, labels, ones, 1)[:2]) < 0.1


def test_episodes_bridge_a_dip_and_end_at_a_calm():
    odds = np.full(200, -6.0)
    odds[20:40], odds[30], odds[25], odds[100:103], odds[150:160] = 3, -6, 4, 1, np.nan
    assert list(decode_episodes(odds, 10, 1))[:2] == [(20, 40, 25), (100, 103, 100)]
    assert all(stop - start >= 4 for start, stop, _ in decode_episodes(odds, 10, 4))


@given(seeds, st.integers(1, 30))
def test_episodes_never_overlap_and_hold_an_observed_peak(seed, length):
    rng = np.random.default_rng(seed)
    odds = np.append(np.where(rng.random(150) < 0.2, np.nan, rng.normal(size=150).cumsum()), 0)
    spans, held = list(decode_episodes(odds, length, 1)), np.zeros(len(odds))
    for start, stop, peak in spans:
        held[start:stop] += 1
        assert odds[peak] == np.nanmax(odds[start:stop])
    assert held.max() == 1
