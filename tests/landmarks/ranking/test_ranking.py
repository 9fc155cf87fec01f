import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime

import logmark
from benchmarks.ranker import loss
from benchmarks.ranker.examples import FALSE, UNCOUNTED, Example, average_precision
from benchmarks.ranker.planting import NOISES, noise_log, planted
from logmark.landmarks.evidence import Evidence
from logmark.landmarks.ranking.ranker import THRESHOLD, default_ranker, log_odds_of, score_of
from logmark.landmarks.ranking.selection import find_episodes
from logmark.logs import read_log
from logmark.logs.timeline import HOUR, MINUTE
from tests.landmarks.simulated import Home, at, only, told


@pytest.mark.parametrize("shape", [(30, 15 * MINUTE, 3), (365, HOUR, 1)], ids=["month", "year"])
@pytest.mark.parametrize("noise", NOISES)
def test_noise_lists_next_to_nothing(noise, shape):
    logs = (noise_log(noise, *shape, np.random.default_rng([1, seed])) for seed in range(20))
    counts = [len(find_episodes(Evidence.fit(each, "both"), 0)) for each in logs]
    most = {"heavy-tailed": 2, "proportional": 0.3, "habits": 0.3}.get(noise)
    assert np.mean(counts) <= most if most else np.count_nonzero(counts) <= 1


def test_asking_for_fewer_episodes_gives_the_first_of_the_same_list():
    evidence = Evidence.fit(noise_log("heavy-tailed", 60, HOUR, 3, np.random.default_rng(0)), "both")
    few, many = (
        [(each.start, each.stop, each.score, each.members) for each in find_episodes(evidence, wanted)]
        for wanted in (5, 30)
    )
    assert (len(few), len(many)) == (5, 30)
    assert few == many[:5]


def test_scores_and_log_odds_map_to_each_other():
    log_odds = np.array([-30, -1, 0, 2.5, 80])
    assert_allclose(log_odds_of(score_of(log_odds)), log_odds, atol=1e-9)
    assert score_of(0.0) == pytest.approx(THRESHOLD)


def test_an_event_with_a_lull_is_one_landmark():
    home = Home()
    home.power += 200 * (home.during(20, 6, 6) | home.during(20, 13, 4))
    only(home.find(), "deviation", at(20, 6), at(20, 17))


def test_one_event_in_many_channels_and_of_many_types_is_one_landmark():
    home = Home()
    storm, worst = home.during(20, 6, 30), home.during(20, 12, 8)
    trains = np.where(worst, 0, 100 - 60 * storm + home.noise(5))
    findings = home.find(
        trains=trains, wind=10 + 40 * storm + home.noise(3), delay=np.where(worst, np.nan, home.noise(1))
    )
    only(findings, "deviation", at(20, 6), at(21, 12), 0.5)


def test_unrelated_events_stay_apart_under_a_long_one():
    home = Home()
    home.power[home.during(20, 0, 96)] = 312.5
    findings = home.find(noise=40 + 30 * home.during(22, 10, 2) + home.noise(2))
    assert told(findings) == [("stuck", at(20), at(24)), ("deviation", at(22, 10), at(22, 12))]


def test_repeats_fold_but_a_far_larger_one_stands_alone(command, tmp_path):
    home = Home(90, 60)
    for day in range(3, 88, 8):
        home.power += 500 * home.during(day, 23, 4)
    home.power += 5000 * home.during(47, 23, 4)
    findings = home.find()
    assert findings.landmarks["repeat_of"].to_list() == [None, None] + [2] * 10
    home.frame().write_csv(tmp_path / "log.csv")
    printed = " ".join(command("find", tmp_path / "log.csv", "--out", tmp_path / "out").split())
    assert (printed.count("2024-0") - 2, printed.count("11 nights like this")) == (2, 1)


def test_a_column_of_people_keeps_its_name():
    frame = Home(10).frame(type=["a"] * 960)
    assert logmark.find(frame, by="type", top=1).landmarks.columns[6:9] == [
        "type",
        "landmark_type",
        "repeat_of",
    ]


def test_average_precision_counts_an_event_once():
    assert average_precision(np.array([0, 0, UNCOUNTED, FALSE, 2]), 3) == pytest.approx((1 + 2 / 3) / 3)


@pytest.mark.parametrize("term", [loss._public, loss._planted, loss._noise])
def test_the_gradient_of_the_fit(term):
    rng, ranker = np.random.default_rng(0), default_ranker()
    examples = [Example.of(*each) for each in planted(noise_log("skewed", 14, HOUR, 2, rng), rng)]
    start, rows = (
        np.concatenate([ranker.weights, ranker.thresholds, ranker.slopes]) / 2,
        term(examples, ranker),
    )
    numeric = approx_fprime(start, lambda each: loss._through(loss._ranker(each), *rows)[0], 1e-6)
    assert_allclose(loss._through(loss._ranker(start), *rows)[1], numeric, atol=1e-4)


def test_a_long_decay_is_one_landmark():
    home = Home(120, 60)
    home.power += (home.hours >= 1200) * 20_000 * np.exp(-np.abs(home.hours - 1200) / 17)
    assert home.find().landmarks["start"].to_list() == [at(50)]


def test_a_disk_that_fills_on_a_steady_trend_is_one_deviation():
    home = Home(60)
    home.power = 30 + home.hours / 72 + home.noise(0.05)
    filling = home.during(40, 0, 36)
    home.power[filling] = np.linspace(43, 115, filling.sum()).clip(max=100)
    kind, start, end = told(home.find())[0]
    assert (kind, end) == ("deviation", at(41, 12))
    assert at(40) <= start <= at(40, 14)


def test_a_fast_cycle_does_not_carry_an_episode_through_the_log():
    home = Home(14, 2)
    home.power = 1.5 * np.sin(home.hours * 9) + home.noise(0.1)
    episodes = find_episodes(Evidence.fit(read_log(home.frame()).timelines[0], "both"), 20)
    assert max(each.length for each in episodes) < len(home.hours) / 5


def test_a_second_change_soon_after_the_first_is_its_own_landmark():
    home = Home(150, 60)
    home.power += 200 * (home.hours >= 24 * 30) + 300 * (home.hours >= 24 * 55)
    assert told(home.find()) == [("change", at(30), at(150)), ("change", at(55), at(150))]


def test_a_fraction_of_a_count_is_no_landmark_where_counts_keep_their_routine_to_the_letter():
    home = Home()
    commute = (home.hours % 24 >= 8.5) & (home.hours % 24 < 9)
    frame = home.frame(power=commute * (1.6 + home.noise(0.08)))
    assert logmark.find(frame, types={"power": "count"}).count == 0
