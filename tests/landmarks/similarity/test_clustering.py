import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import logmark
from logmark.landmarks.similarity.clustering import MOST_CLUSTERS, cluster_moments
from logmark.logs import Channel
from tests.landmarks.moments import CHANNELS, at, findings, moment, ranked


def test_planted_sorts_become_kinds_and_each_others_neighbours(phone):
    _, planted, found, _ = phone
    kinds = []
    for what in ("party", "hike", "sleepless night"):
        first, *others = at(found, planted, what)
        assert {each.kind for each in others} == {first.kind}
        assert {each.rank for each in others} <= set(first.similar)
        kinds.append(first.kind)
    assert len(set(kinds)) == 3
    assert "noise" in found.kinds[kinds[0]].title


def test_titles_rules_and_typical_examples():
    loud = [moment(day, noise=8, inward=more) for day, more in [(4, 5), (5, 7), (6, 10)]]
    cold = [moment(day, heat=-6) for day in (7, 8)]
    kinds = cluster_moments(ranked([*loud, *cold, moment(11, sky="hail")]), 6)
    assert [(kind.title, kind.rule, kind.size) for kind in kinds] == [
        ("High noise, more people in", "High noise", 3),
        ("Low temperature", "Low temperature", 2),
        ("Unusual sky (hail)", "Unusual sky", 1),
    ]
    assert kinds[0].typical == 2


def test_a_rule_says_what_is_absent_when_that_tells_the_kind():
    both = [moment(day, noise=6, wifi=-9) for day in range(4, 8)]
    alone = [moment(day, noise=6) for day in range(11, 15)]
    assert [kind.rule for kind in cluster_moments(ranked(both + alone), 8)] == [
        "Wifi off",
        "High noise, without wifi off",
    ]


def test_a_kind_takes_the_name_that_most_of_it_carries():
    moments = [moment(day, noise=8, name=name) for day, name in enumerate(["party", "party", None], 4)]
    assert cluster_moments(ranked(moments), 3)[0].title == "party"


def test_weaker_episodes_join_only_a_kind_that_they_resemble():
    moments = ranked([moment(4, noise=8), moment(5, noise=5), moment(6, noise=-5)])
    (kind,) = cluster_moments(moments, 1)
    assert (kind.size, [m.kind for m in moments], [m.similar for m in moments]) == (
        1,
        [0, 0, None],
        [[2], [1], []],
    )


def test_no_landmarks_no_moments_and_no_signal():
    assert cluster_moments([], 0) == []
    moments = ranked([moment(4, noise=8), moment(5, noise=8)])
    assert cluster_moments(moments, 0) == []
    assert [m.similar for m in moments] == [[2], [1]]
    assert (
        sum(kind.size for kind in cluster_moments(ranked([moment(4, noise=0), moment(5, noise=np.nan)]), 2))
        == 2
    )


def test_the_same_place_is_more_alike_but_only_for_one_person():
    places = [("ann", "place 2"), ("ann", "place 3"), ("bob", "place 2"), ("ann", "place 2")]
    moments = ranked([moment(4 + i, entity=who, place=where) for i, (who, where) in enumerate(places)])
    assert len(cluster_moments(moments, 4)) == 1
    assert moments[0].similar == [4]


@pytest.mark.parametrize("size", [2, 9, 60, 2500])
def test_every_landmark_has_one_kind(size):
    rng, keys = np.random.default_rng(size), list(CHANNELS)[:5]
    moments = [
        moment(day, rng.integers(1, 60), **{key: rng.normal(0, 8) for key in rng.choice(keys, 2)})
        for day in range(size + 5)
    ]
    kinds = cluster_moments(ranked(moments), size)
    assert [kind.size for kind in kinds] == np.bincount([m.kind for m in moments[:size]]).tolist()
    assert len({kind.title for kind in kinds}) == len(kinds) <= MOST_CLUSTERS + 1
    assert all(kind.typical <= size and moments[kind.typical - 1].kind == i for i, kind in enumerate(kinds))


def test_titles_stay_true_where_channels_jump_at_random():
    rng, moments = np.random.default_rng(0), []
    channels = [Channel(f"s{letter}", "measurement", "s") for letter in "abcdefghij"]
    for day in range(400):
        moments.append(each := moment(day, noise=1))
        jumped = [channels[i] for i in rng.choice(10, 4, replace=False)]
        each.clues = [replace(each.clues[0], channel=channel) for channel in jumped]
        each.signature = {channel.name: 8.0 * (channel in jumped) for channel in channels}
    kinds = cluster_moments(ranked(moments), 400)
    assert max(kind.size for kind in kinds) < 150
    assert sum(kind.size for kind in kinds if kind.title == "Other landmarks") < 25
    for each in moments:
        assert set(re.findall(r"igh (s\w)", kinds[each.kind].title)) <= {r.channel.name for r in each.clues}


def test_a_moment_has_no_kind_that_its_reasons_do_not_show():
    windy = [moment(day, noise=9) for day in range(4, 9)]
    wet, weak = moment(10, heat=9), moment(11, heat=9)
    wet.signature["room_noise_db"] = weak.signature["room_noise_db"] = 12.0
    kinds = cluster_moments(ranked([*windy, wet, weak]), 6)
    assert [kinds[m.kind].title for m in (windy[0], wet, weak)] == ["High noise", *["High temperature"] * 2]


def test_a_stuck_or_missing_channel_is_neither_high_nor_low():
    loud, stuck = [moment(day, noise=8) for day in (4, 5)], moment(6, noise=8, heat=5)
    stuck.type, stuck.clues = "stuck", [replace(stuck.clues[0], type="stuck")]
    moments = ranked([*loud, stuck])
    assert [kind.title for kind in cluster_moments(moments, 3)] == ["High noise", "Noise stuck"]
    assert logmark.search(findings(moments), "loud")["rank"].to_list() == [1, 2]


def test_landmarks_with_nothing_in_common_get_no_false_title():
    moments = [moment(day, noise=8) for day in range(40)]
    for day, each in enumerate(moments):
        each.clues = [replace(each.clues[0], channel=Channel(f"s{day}", "measurement", "s"))]
        each.signature = {f"s{day}": 8.0}
    largest = max(cluster_moments(ranked(moments), 40), key=lambda kind: kind.size)
    assert (largest.title, largest.rule) == ("Other landmarks", "Nothing that most of them share")


def test_clustering_and_searching_import_nothing_slow(phone):
    code = (
        "import sys, logmark; logmark.search(sys.argv[1], 'loud'); logmark.similar(sys.argv[1], 1);"
        "assert not {'numba', 'scipy'} & sys.modules.keys();"
        "import logmark.landmarks.feedback.feedback_model, logmark.landmarks.similarity.clustering;"
        "import logmark.prototypes.rules.sequential_covering;"
        "assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, phone[3]], check=True)
