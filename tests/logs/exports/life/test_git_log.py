from collections import Counter
from datetime import datetime, timedelta, timezone

import pytest

from logmark import InputError
from logmark.logs import ReadOptions, read_log
from tests.logs.exports.checks import by_step, texts, total

ZONE = timezone(-timedelta(hours=3, minutes=30))
TIMES = [datetime(2024, 1, 1, 9, 5, tzinfo=ZONE) + timedelta(hours=n**3) for n in range(12, 0, -1)]
DATES = {
    "default": lambda time: f"{time:%a %b} {time.day} {time:%H:%M:%S %Y %z}",
    "iso": lambda time: f"{time:%Y-%m-%d %H:%M:%S %z}",
    "iso-strict": datetime.isoformat,
    "rfc": lambda time: f"{time:%a, %d %b %Y %H:%M:%S %z}",
    "raw": lambda time: f"{time.timestamp():.0f} {time:%z}",
}


def saved(tmp_path, date, changes="", label="Date:  ", encoding="utf-8"):
    entries = [
        f"commit {n:040x} (tag: v{n})\nMerge: 1 2\nAuthor: Ana <ana@example.org>\n{label} {date(time)}\n\n"
        f"    Fix {n}\n\n    commit {'a' * 40}\n    Date: never\n\n{changes}"
        for n, time in enumerate(TIMES)
    ]
    (tmp_path / "log.txt").write_text("\n".join(entries), encoding)
    return tmp_path / "log.txt"


@pytest.mark.parametrize("form", DATES)
def test_commits_match_the_file_and_silence_is_zero(form, tmp_path):
    log = read_log(saved(tmp_path, DATES[form]), ReadOptions(step="1h"))
    assert by_step(log, "commits") == Counter(time.replace(minute=0, tzinfo=None) for time in TIMES)
    assert log.timelines[0].observed.all()
    assert set(texts(log)) == {"Ana", *(f"Fix {n}" for n in range(12))}


@pytest.mark.parametrize(
    "changes",
    [" a | 7 ++\n 2 files changed, 5 insertions(+), 2 deletions(-)\n", "4\t2\ta\n1\t0\tb\n-\t-\tc\n"],
)
def test_changed_lines_add_up(changes, tmp_path):
    path = saved(tmp_path, DATES["iso"], changes, "AuthorDate:", "utf-16")
    assert total(read_log(path, ReadOptions(encoding="utf-16")), "lines changed") == 7 * 12


def test_relative_dates_are_refused(tmp_path):
    with pytest.raises(InputError, match="--date=iso"):
        read_log(saved(tmp_path, lambda _: "3 weeks ago"))
