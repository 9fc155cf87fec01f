from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import average_precision_score

import logmark
from logmark.bayesnet import BayesianNetwork
from logmark.landmarks import LandmarkNetwork
from logmark.landmarks.supervised.cross_validation import WEEKDAYS
from logmark.logs import simulate_phone
from tests.landmarks.supervised.samples import hours, house, inside
from tests.oracles import supervised as oracle


@pytest.fixture(scope="module")
def fitted():
    log, events = house(every=2)
    labels = inside(log, events)
    return LandmarkNetwork(split="weekday").fit(log, labels), log, labels


def with_gaps(log, share=0.25):
    rng = np.random.default_rng(0)
    blank = {name: pl.Series(rng.random(len(log)) < share) for name in log.columns if name != "time"}
    return log.with_columns(pl.when(~gaps).then(name) for name, gaps in blank.items())


def test_each_weekday_has_one_network_with_a_landmark_node_per_group(fitted):
    model = fitted[0]
    assert model.groups_ == {
        "room": ["room_noise", "room_heat"],
        "door": ["door_visitors", "door_damp"],
        "time": ["time"],
    }
    networks = [model.network(day) for day in WEEKDAYS]
    assert len(set(map(id, networks))) == 7
    assert model.network(1) is model.network("tuesday")
    for network in networks:
        assert isinstance(network, BayesianNetwork)
        assert network.parents["landmark"] == ("landmark_room", "landmark_door", "landmark_time")
        crossing = [arc for arc in network.arcs if "room" in arc[0] and "door" in arc[1]]
        assert not crossing


def test_posteriors_match_the_enumerated_joint(fitted):
    model, log, _ = fitted
    rows = with_gaps(log).gather_every(67)
    states, days = model.discretise(rows).to_dicts(), rows["time"].dt.weekday() - 1
    slow = [
        oracle.posterior(model.network(day), "landmark", row) for row, day in zip(states, days, strict=True)
    ]
    assert_allclose(model.predict_proba(rows)[:, 1], slow, atol=1e-12)


def test_posteriors_agree_with_pyagrum_on_the_exported_bif(tmp_path):
    gum = pytest.importorskip("pyagrum")
    log, events = simulate_phone(28, landmarks=["party", "hike", "new place"] * 4)
    log = log.rename({"phone_steps": "phone_steps (per min)"})
    model = LandmarkNetwork(split="weekday").fit(log, inside(log, events))
    rows = with_gaps(log, 0.1).filter(inside(log, events) | (np.arange(len(log)) % 20 == 0)).gather_every(5)
    for day in range(7):
        model.write(tmp_path / "day.bif", day)
        engine, own = gum.LazyPropagation(gum.loadBN(str(tmp_path / "day.bif"))), []
        today = rows.filter(pl.col("time").dt.weekday() == day + 1)
        for row in model.discretise(today).to_dicts():
            engine.setEvidence({node: state for node, state in row.items() if state is not None})
            own.append(engine.posterior("landmark").tolist())
        assert_allclose(model.predict_proba(today), own, atol=1e-5)


def test_no_sensor_is_a_parent_of_the_clock(fitted):
    model = LandmarkNetwork({"all": "*"}, split="weekday").fit(*fitted[1:])
    assert all(set(model.network(day).parents["time_of_day"]) <= {"landmark_all"} for day in range(7))


def test_a_whole_missing_group_is_summed_out():
    (log, events), (later, truth) = house(), house(seed=1)
    model, labels = LandmarkNetwork().fit(log, inside(log, events)), inside(later, truth)
    without = later.drop("door_visitors", "door_damp")
    probabilities = model.predict_proba(without)
    blank = later.with_columns(door_visitors=np.nan, door_damp=np.nan)
    assert_array_equal(model.predict_proba(blank), probabilities)
    states = model.discretise(without).to_dicts()
    for row in np.flatnonzero(labels)[:3].tolist():
        assert probabilities[row, 1] == pytest.approx(
            oracle.posterior(model.network(), "landmark", states[row])
        )
    assert_allclose(model.group_proba(without)["door"], model.network().tables["landmark_door"][1])
    assert_array_equal(model.group_proba(without)["room"], model.group_proba(later)["room"])
    assert average_precision_score(labels, probabilities[:, 1]) > 6 * labels.mean()
    assert 0.5 < probabilities[:, 1].mean() / labels.mean() < 2


def test_rows_without_a_time_use_the_network_of_all_days(fitted):
    model, log, _ = fitted
    rows = log.drop("time").head(30)
    expected = model.network().predict_proba(model.discretise(rows), "landmark")
    assert_allclose(model.predict_proba(rows), expected)
    assert_allclose(model.predict_proba(rows.with_columns(time=pl.lit(None, pl.Datetime))), expected)


def test_times_are_read_on_their_own_clock(fitted):
    model, log, _ = fitted
    zoned = log.with_columns(pl.col("time").dt.replace_time_zone("Asia/Seoul"))
    assert_array_equal(model.predict_proba(zoned), model.predict_proba(log))
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({name: log[name].to_numpy() for name in log.columns})
    frame["time"] = frame["time"].dt.tz_localize("Asia/Seoul")
    assert_array_equal(model.predict_proba(frame), model.predict_proba(log))


def test_adding_a_group_leaves_the_others_as_they_are(fitted):
    _, log, labels = fitted
    groups = {"room": ["room_*", "time"]}
    small = LandmarkNetwork(groups, split="weekday").fit(log.drop("door_visitors", "door_damp"), labels)
    before = [small.network(day) for day in range(7)]
    both = LandmarkNetwork({"door": "door_*"} | groups, split="weekday").fit(log, labels)
    small.add_group("door", "door_*", log, labels)
    for model in small, both:
        for day, old in enumerate(before):
            new = model.network(day)
            for node in set(old.nodes) - {"landmark"}:
                assert new.parents[node] == old.parents[node]
                assert_array_equal(new.tables[node], old.tables[node])
    assert_allclose(small.predict_proba(log), both.predict_proba(log))
    with pytest.raises(logmark.InputError, match="room_noise"):
        small.add_group("more", "x", log.select("time", x="room_heat"), labels)


@pytest.mark.parametrize(
    ("signs", "split"),
    [([1] * 7, "none"), ([1] * 5 + [-1] * 2, "weekend"), ([1, -1, 1, -1, 1, -1, 1], "weekday")],
)
def test_the_split_is_chosen_by_validation(signs, split):
    x, time = np.random.default_rng(0).normal(size=24 * 140), hours(140)
    labels = x * np.array(signs)[time.dt.weekday().to_numpy() - 1] > 1.3
    model = LandmarkNetwork({"all": "x"}).fit(pl.DataFrame({"time": time, "x": x}), labels)
    assert model.split_ == split
    assert set(model.split_scores_) == {"none", "weekend", "weekday"}


def test_a_weekday_without_landmarks_uses_the_pooled_network(fitted):
    _, log, labels = fitted
    model = LandmarkNetwork(split="weekday").fit(log, labels & (log["time"].dt.weekday() != 3).to_numpy())
    assert model.network("Wednesday") is model.network()
    assert model.network("Thursday") is not model.network()


def test_many_groups_are_joined_in_small_tables():
    rng = np.random.default_rng(0)
    labels = rng.random(300) < 0.2
    frame = pl.DataFrame({f"c{i}": rng.normal(size=300) + labels for i in range(40)})
    model = LandmarkNetwork({name: name for name in frame.columns}).fit(frame, labels)
    assert model.network().n_parameters < 2000
    explained = model.explain(frame.head(5)).unique("row", maintain_order=True)
    assert_allclose(model.predict_proba(frame.head(5))[:, 1], explained["probability"])


def test_an_explanation_gives_each_group_and_the_observations_behind_it(fitted):
    model, log, _ = fitted
    row = log.head(1).with_columns(room_noise=9.0).drop("door_visitors", "door_damp")
    lines = model.explain(row)
    first = lines.row(0, named=True)
    assert (first["group"], first["column"], first["value"][:4]) == ("room", "room_noise", "over")
    probabilities = [model.group_proba(each)["room"][0] for each in (row, row.drop("room_noise"))]
    assert first["group_probability"] == pytest.approx(probabilities[0])
    odds = np.log(probabilities) - np.log1p(-np.array(probabilities))
    assert first["log_odds"] == pytest.approx(odds[0] - odds[1])
    assert lines.filter(group="door")["column"].to_list() == [None]
    assert lines.filter(group="time")["value"].to_list() == ["00:00 to 06:00"]


def test_rare_and_unseen_categories():
    apps = np.array([f"app {i}" for i in range(40)] + ["camera"] * 60 + ["idle"] * 300)
    model = LandmarkNetwork().fit({"app": apps, "kind": np.where(apps == "idle", "a", "b")}, apps == "camera")
    states = model.discretise({"app": ["camera", "never seen"], "kind": ["b", "never seen"]})
    assert states.rows() == [("camera", "b"), ("other", None)]
    assert model.predict({"app": ["camera", "idle"]}).tolist() == [True, False]


def test_it_is_drawn_exported_and_saved(fitted, tmp_path):
    model, log, _ = fitted
    model.draw(tmp_path / "monday.svg", "Monday")
    assert "landmark_room" in "".join(ElementTree.parse(tmp_path / "monday.svg").getroot().itertext())
    model.write(tmp_path / "monday.bif", "Monday")
    found = BayesianNetwork.read(tmp_path / "monday.bif").predict_proba(
        model.discretise(log[:24]), "landmark"
    )
    assert_allclose(found, model.predict_proba(log[:24]))
    logmark.save(model, tmp_path / "model")
    assert_array_equal(logmark.load(tmp_path / "model").predict_proba(log), model.predict_proba(log))
    assert model.predict_proba(log.clear()).shape == (0, 2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": {"a": "rom_*"}}, "matches no"),
        ({"groups": ["room_noise"]}, "must map"),
        ({"split": "daily"}, "split must be"),
        ({"time": "when"}, "Unknown time column"),
        ({"time": "room_heat"}, "must hold dates"),
    ],
)
def test_bad_settings_are_named(fitted, options, message):
    with pytest.raises(logmark.InputError, match=message):
        LandmarkNetwork(**options).fit(*fitted[1:])


def test_bad_data_is_named(fitted):
    model, log, labels = fitted
    for call, message in [
        (lambda: LandmarkNetwork().fit(log, labels & False), "one class"),
        (lambda: LandmarkNetwork(split="weekday").fit(log.drop("time"), labels), "needs a column of dates"),
        (lambda: model.predict({"other": [1.0]}), "none of the model's columns"),
        (lambda: model.network("Funday"), "Unknown day"),
    ]:
        with pytest.raises(logmark.InputError, match=message):
            call()
