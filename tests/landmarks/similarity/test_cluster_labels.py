from logmark.landmarks.similarity.cluster_labels import short_names
from logmark.logs import Channel


def test_short_names_stay_distinct():
    names = ["hall_temperature_c", "loft_temperature_c", "hall_humidity_pct", "hall_co2"]
    short = short_names([Channel(name, "measurement", name[:4]) for name in names])
    assert list(short.values()) == ["hall temperature c", "loft temperature c", "humidity", "hall co2"]
