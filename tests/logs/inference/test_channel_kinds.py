import numpy as np
import polars as pl
import pytest

from logmark.logs import ReadOptions, read_log
from logmark.logs.inference.channel_kinds import RULES
from tests.logs import samples

RANDOM = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "values", "kind", "rule"),
    [
        ("x", RANDOM.normal(size=200), "measurement", "fractions or negative numbers"),
        ("x", RANDOM.poisson(2, 200), "count", "whole numbers that come near zero"),
        ("x", RANDOM.poisson(5000, 200), "measurement", "any other numbers"),
        ("calls", RANDOM.poisson(5000, 200), "count", "named like a count"),
        ("call rate", RANDOM.poisson(2, 200), "measurement", "named like a measurement"),
        ("errors", RANDOM.integers(2, size=200), "count", "0 and 1, named like a count"),
        ("error", RANDOM.integers(2, size=200), "flag", "0 and 1"),
        ("x", RANDOM.poisson(2, 200).cumsum(), "count", "only rises, but for resets"),
        (
            "x",
            np.random.default_rng(1).gamma(4, 0.3, 200).cumsum() % 55,
            "count",
            "only rises, but for resets",
        ),
        (
            "x",
            30 + np.random.default_rng(1).gamma(4, 0.3, 200).cumsum() % 55,
            "measurement",
            "fractions or negative numbers",
        ),
        ("status", RANDOM.choice([200, 404], 200), "category", "a few whole numbers, named like a code"),
        ("x", ["x", None, "X", None, None] * 40, "flag", "blank but for a mark"),
        ("x", RANDOM.choice(["on", "off"], 200), "flag", "words for on and off"),
    ],
)
def test_the_schema_says_which_rule_chose_a_kind(name, values, kind, rule):
    schema = read_log(pl.DataFrame({"time": samples.clock(200), name: values})).schema
    assert (schema.channels[0].kind, schema.specs[0].rule) == (kind, rule)


def test_the_users_word_comes_first():
    schema = read_log(samples.wide(200), ReadOptions(types={"room_temp": "total"})).schema
    assert schema.specs[0].rule == "named by --type"


def test_rules_have_names_of_their_own():
    assert len({rule.name for rule in RULES}) == len(RULES)


def test_two_spellings_of_a_word_are_read_alike():
    amounts = RANDOM.poisson(3, 1500)
    log = read_log(samples.events().with_columns(cancelled=amounts, canceled=amounts))
    np.testing.assert_array_equal(samples.values(log, "cancelled"), samples.values(log, "canceled"))
