import polars as pl

from logmark._core.frames.columns import as_table
from logmark.bayesnet.data import hashed_text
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
