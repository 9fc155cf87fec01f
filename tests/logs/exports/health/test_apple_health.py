"""Made-up exports of Apple Health."""

import zipfile
from datetime import datetime, timedelta

import numpy as np
import pytest

from logmark._core.errors import InputError
from logmark.logs import ReadOptions, read_log
from logmark.logs.exports.health.overlapping_sources import counted_once
from logmark.logs.formats import open_file
from logmark.logs.reading_progress import reporting_to
from logmark.logs.timeline import SECOND
from tests.logs.exports.checks import by_step, channel, texts, total

START = datetime(2024, 1, 8)


def span(minute, length, offset="+0100"):
    first, last = (START + timedelta(minutes=at) for at in (minute, minute + length))
    return f'startDate="{first} {offset}" endDate="{last} {offset}"'


def record(kind, minute, length, value, source="Watch", unit="count", offset="+0100"):
    family, unit = ("Category", "") if str(value).startswith("HK") else ("Quantity", f'unit="{unit}"')
    return (
        f'<Record type="HK{family}TypeIdentifier{kind}" sourceName="{source}" {unit} '
        f'{span(minute, length, offset)} value="{value}">\n<MetadataEntry key="k" value="7"/>\n</Record>'
    )


def steps(count=600):
    return [record("StepCount", 7 * at, 5, 10 + at % 90) for at in range(count)]


STEPS = sum(10 + at % 90 for at in range(600))


def saved(folder, records, name="export.xml"):
    head = (
        '<?xml version="1.0"?>\n<!DOCTYPE HealthData [\n<!ATTLIST Record\n>>\n]>\n<HealthData locale="en_GB">'
    )
    (folder / name).write_text("\n".join([head, *records, "</HealthData>\n"]))
    return folder / name


def test_amounts_add_up_in_blocks_of_any_size(tmp_path, monkeypatch):
    meal = record("DietaryProtein", 60, 0, 20, unit="g")
    snack = record("DietaryProtein", 300, 0, 5, unit="g")
    path = saved(
        tmp_path, [*steps(), meal, snack, snack, '<Correlation type="Food">', *[meal] * 30, "</Correlation>"]
    )
    monkeypatch.setattr(open_file, "FIRST_BLOCK", 3000)
    monkeypatch.setattr(open_file, "BLOCK", 5000)
    shares = []
    with reporting_to(shares.append):
        log = read_log(path)
    assert total(log, "steps") == pytest.approx(STEPS)
    assert total(log, "dietary protein") == 30
    assert shares[0] < shares[-1] == 1


def test_the_phones_archive_is_read_in_any_language(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("apple_health_export/export_cda.xml", "<ClinicalDocument/>")
        archive.writestr("apple_health_export/workout-routes/route.gpx", "<gpx/>")
        archive.write(saved(tmp_path, steps()), "apple_health_export/exportación.xml")
    assert total(read_log(tmp_path / "export.zip"), "steps") == pytest.approx(STEPS)


def test_one_source_counts_at_any_time(tmp_path):
    phone = [record("StepCount", 60 * at, 10, 120, "iPhone") for at in range(48)]
    watch = [record("StepCount", 60 * at, 10, 100) for at in range(24)]
    whole_day = record("StepCount", 0, 1440, 2400, "Band")
    log = read_log(saved(tmp_path, [*phone, *watch, watch[0], whole_day]))
    assert channel(log, "steps") == pytest.approx([100] * 24 + [120] * 24)


def test_overlaps_agree_with_a_count_by_the_second():
    rng = np.random.default_rng(0)
    starts, lengths = np.sort(rng.integers(0, 900, 90)), rng.integers(1, 30, 90)
    amounts, ranks = rng.uniform(0, 50, 90), rng.integers(0, 3, 90)
    expected, rates, busy = np.zeros(90), np.zeros((3, 1000)), np.zeros((3, 1000), bool)
    for at in np.argsort(ranks):
        time, rank = slice(starts[at], starts[at] + lengths[at]), ranks[at]
        free = 1 - busy[:rank, time].any(axis=0).mean()
        expected[at] = min(amounts[at] * free, max(amounts[at] - rates[:rank, time].sum(), 0))
        rates[rank, time] += expected[at] / lengths[at]
        busy[rank, time] = True
    assert counted_once(starts * SECOND, lengths * SECOND, amounts, ranks) == pytest.approx(expected)


def test_a_reading_counts_once_even_if_it_is_whole(tmp_path):
    lengths = [record("WalkingStepLength", at, 1, cm, unit="cm") for at, cm in ((0, 60), (9, 70), (600, 80))]
    oxygen = [record("OxygenSaturation", at, 0, share, unit="%") for at, share in ((0, 0.97), (900, 0.95))]
    log = read_log(saved(tmp_path, steps() + lengths + oxygen))
    assert list(by_step(log, "walking step length").values()) == [65, 80]
    assert list(by_step(log, "oxygen saturation").values()) == pytest.approx([97, 95])


def test_sleep_and_workouts_are_shares_of_time(tmp_path):
    night = [(0, 480, "InBed", "iPhone"), (30, 90, "AsleepCore", "Watch"), (120, 60, "AsleepDeep", "Watch")]
    night += [(180, 30, "Awake", "Watch"), (30, 120, "AsleepUnspecified", "Ring")]
    rows = [record("SleepAnalysis", a, b, f"HKCategoryValueSleepAnalysis{c}", d) for a, b, c, d in night]
    rows.append(f'<Workout workoutActivityType="HKWorkoutActivityTypeStairClimbing" {span(600, 90)}/>')
    log = read_log(saved(tmp_path, steps() + rows))
    assert [total(log, name) for name in ("asleep", "deep sleep", "in bed", "workout")] == [2.5, 1, 8, 1.5]
    assert texts(log) == ["stair climbing"]


def test_sleep_without_stages_is_not_sleep_without_deep_sleep(tmp_path):
    nights = [(0, 400, ""), (1440, 300, "Core"), (1740, 60, "Deep")]
    rows = [record("SleepAnalysis", a, b, f"HKCategoryValueSleepAnalysisAsleep{c}") for a, b, c in nights]
    deep = channel(read_log(saved(tmp_path, rows)), "deep sleep")
    assert np.isnan(deep[:24]).all()
    assert deep[24:].sum() == 1


def test_a_days_total_at_its_last_second_is_shared_over_the_day(tmp_path):
    rows = [
        f'<Record type="HKQuantityTypeIdentifierBasalEnergyBurned" unit="kcal" '
        f'startDate="{at}" endDate="{at}" value="{2400 + 24 * day}"/>'
        for day in (1, 2, 3)
        if (at := f"2024-01-0{day} 23:59:59 +0100")
    ]
    energy = channel(read_log(saved(tmp_path, rows)), "resting energy")
    np.testing.assert_allclose(energy, np.repeat([101, 102, 103], 24))


def test_times_follow_their_offset(tmp_path):
    path = saved(tmp_path, [record("StepCount", 60 * at, 5, at + 1, offset="-0330") for at in range(30)])
    assert min(by_step(read_log(path), "steps")) == START
    assert min(by_step(read_log(path, ReadOptions(tz="UTC")), "steps")) == START + timedelta(hours=3)


def test_damage_is_named(tmp_path):
    path = saved(tmp_path, [*steps(), record("StepCount", 0, 1, "many")])
    assert any("Left out 1 record" in note for note in read_log(path).notes)
    path.write_bytes(path.read_bytes()[:-500])
    with pytest.raises(InputError, match="cut short"):
        read_log(path)


def test_exports_in_different_units_are_refused(tmp_path):
    paths = [
        saved(
            tmp_path, [record("BodyMass", 900 * at, 0, 70 + at, unit=unit) for at in range(9)], f"{unit}.xml"
        )
        for unit in ("kg", "lb")
    ]
    with pytest.raises(InputError, match="weight in kg and others in lb"):
        read_log(paths)
