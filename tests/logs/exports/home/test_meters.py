"""Made-up NEM12 and Green Button files."""

from datetime import datetime

import numpy as np
import pytest

from logmark._core.errors import InputError
from logmark.logs import ReadOptions, read_log
from logmark.logs.parsing.datetimes import as_datetime
from tests.logs.exports.checks import channel, total

VALUES = np.random.default_rng(0).integers(1, 900, (6, 48))
USED, EXPORTED = "electricity used E1, meter 0042", "electricity exported B1, meter 0042"


def nem12(folder, *extra, header="100,NEM12,202401100000,A,B"):
    days = [f"300,2024010{n + 1},{','.join(map(str, row))},A,,,," for n, row in enumerate(VALUES)]
    streams = ["200,4000000042,E1B1,1,B1,,9,KWH,30,", *days, "200,4000000042,E1B1,1,E1,,9,Wh,30,", *days]
    (path := folder / "meter.csv").write_text("\n".join([header, *streams, *extra, "900"]))
    return path


@pytest.mark.parametrize("header", ["100,NEM12,202401100000,A,B", ""])
def test_nem12_totals_in_kilowatt_hours(tmp_path, header):
    log = read_log(nem12(tmp_path, header=header))
    np.testing.assert_allclose(channel(log, USED), VALUES.ravel() / 1000, rtol=1e-5)
    assert total(log, EXPORTED) == VALUES.sum()
    assert as_datetime(log.timelines[0].clock[0]) == datetime(2024, 1, 1)


def test_nem12_is_in_market_time(tmp_path):
    log = read_log(nem12(tmp_path), ReadOptions(tz="Australia/Sydney"))
    assert as_datetime(log.timelines[0].clock[0]) == datetime(2024, 1, 1, 1)


def test_nem12_corrections_and_null_data(tmp_path):
    log = read_log(nem12(tmp_path, "300,20240102," + "1000," * 48 + "V", "400,1,10,N,,", "400,11,48,A,,"))
    np.testing.assert_allclose(channel(log, USED)[48:96], [np.nan] * 10 + [1] * 38)


@pytest.mark.parametrize("size", [47, 96])
def test_a_nem12_day_of_another_length_is_refused(tmp_path, size):
    with pytest.raises(InputError, match="line 16 does not have a date and 48 readings"):
        read_log(nem12(tmp_path, "300,20240107," + "1," * size + "A"))


def meter(key, type):
    readings = "".join(
        f"<e:IntervalReading><e:timePeriod><e:duration>3600</e:duration><e:start>{1709510400 + 3600 * n}"
        f"</e:start></e:timePeriod><e:value>{value}</e:value></e:IntervalReading>"
        for n, value in enumerate(VALUES.ravel())
    )
    block = f'<entry><link rel="up" href="M/{key}/IntervalBlock"/><content>{readings}</content></entry>'
    fields = "".join(f"<e:{name}>{value}</e:{name}>" for name, value in type.items())
    return (
        f'{block}{block}<entry><link rel="self" href="M/{key}"/><link rel="related" href="T/{key}"/>'
        f'<content><e:MeterReading/></content></entry><entry><link rel="self" href="T/{key}"/>'
        f"<content><e:ReadingType>{fields}</e:ReadingType></content></entry>"
    )


def test_green_button_totals_by_meter_with_repeated_blocks(tmp_path):
    meters = meter(1, {"uom": 72}) + meter(10, {"uom": 72, "flowDirection": 19, "powerOfTenMultiplier": 3})
    meters += meter(2, {"uom": 119, "commodity": 7, "powerOfTenMultiplier": -1})
    text = f'<feed xmlns="http://www.w3.org/2005/Atom" xmlns:e="http://naesb.org/espi">{meters}</feed>'
    (path := tmp_path / "usage.xml").write_text(text)
    log = read_log(path)
    for name, factor in {"electricity": 1e-3, "electricity exported": 1, "gas": 0.1}.items():
        np.testing.assert_allclose(channel(log, name), VALUES.ravel() * factor, rtol=1e-5)
    path.write_text(text[:-500])
    with pytest.raises(InputError, match="not valid XML"):
        read_log(path)


def test_a_day_that_another_file_revises_counts_once(tmp_path):
    revised = nem12(tmp_path, "300,20240102," + "1000," * 48 + "A").rename(tmp_path / "a.csv")
    np.testing.assert_allclose(channel(read_log([revised, nem12(tmp_path)]), USED)[48:96], 1)


@pytest.mark.parametrize("separator", [";", "\t"])
def test_nem12_as_a_spreadsheet_saves_it(tmp_path, separator):
    path = nem12(tmp_path, "300,20240107," + "0.5," * 48 + "A", header="My meter")
    path.write_text(path.read_text().replace(",", separator).replace(".", ","))
    assert total(read_log(path), USED) == pytest.approx((VALUES.sum() + 24) / 1000)
