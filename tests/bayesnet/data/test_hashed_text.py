import polars as pl

from logmark._core.frames.columns import as_table
from logmark.bayesnet.data import encoding, hashed_text
from logmark.bayesnet.data.variables import Variable

STATES = ("", "a", "A", "a state too long to be held inline", "서울")


def test_only_columns_of_exact_states_are_matched(monkeypatch):
    monkeypatch.setattr(hashed_text, "HASHED_CELLS", 20)
    cells = [None, *STATES, None]
    part = pl.DataFrame(
        {"^.*$": cells, "back": cells[::-1], "new": [*cells[:-1], "b"], "none": [None] * 7}
    ).cast(pl.String)
    frame = pl.concat([part, part])[5:12]
    pairs = [(column, Variable(column.name, STATES)) for column in as_table(frame).columns]
    found = {name: codes.tolist() for name, codes in hashed_text.match_text(pairs)}
    assert found == {
        column.name: [-1 if cell is None else STATES.index(cell) for cell in column.cells()]
        for column, _ in pairs
        if column.name != "new"
    }


def test_long_columns_have_the_states_and_codes_of_short_ones(monkeypatch):
    cells = [None, *STATES] * 200
    columns = {"all": cells, "late": [*cells[:-1], "b"], "none": [None] * 1200, "number": [1, 2] * 600}
    table = as_table(pl.DataFrame(columns, schema_overrides={"none": pl.String}))
    variables, codes = encoding.discover_all(table, None)
    monkeypatch.setattr(encoding, "TEXT_CELLS", 2000)
    again, coded = encoding.discover_all(table, None)
    assert [each.states for each in again] == [each.states for each in variables]
    assert (coded == codes).all()
