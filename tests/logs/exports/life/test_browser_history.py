import json
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import datetime, timedelta

import pytest

from logmark.logs import read_log
from tests.logs.exports.checks import by_step, texts

URLS = [
    "https://me:secret@WWW.Example.org:8080/search?q=secret",
    "http://news.example.net/a",
    "file:///secret",
]
# Seconds since 1970, the address's number, and what it was. Each redirect leads to the next visit.
VISITS = [
    (1_700_000_000 + 500 * n, n % 3, ("redirect", "page", "page", "frame", "page")[n % 5]) for n in range(90)
]


def database(path, tables):
    with closing(sqlite3.connect(path)) as connection, connection:
        for table, rows in tables.items():
            connection.execute(f"CREATE TABLE {table}")
            marks = ",".join("?" * (table.count(",") + 1))
            connection.executemany(f"INSERT INTO {table.split('(')[0]} VALUES ({marks})", rows)


def chrome(path):
    codes = {"page": 0x30000001, "redirect": 0x10000000, "frame": 0x30000003}
    rows = [(url, (second + 11644473600) * 10**6, codes[kind]) for second, url, kind in VISITS]
    database(
        path, {"meta(key)": [], "urls(id, url)": enumerate(URLS), "visits(url, visit_time, transition)": rows}
    )


def firefox(path):
    rows = [
        (n, n - 1, url, second * 10**6, 8 if kind == "frame" else 5 if n % 5 == 1 else 1)
        for n, (second, url, kind) in enumerate(VISITS)
    ]
    visits = "moz_historyvisits(id, from_visit, place_id, visit_date, visit_type)"
    database(path, {"moz_places(id, url)": enumerate(URLS), visits: rows})


def safari(path):
    rows = [(url, s - 978307200.0, kind == "redirect" or None) for s, url, kind in VISITS if kind != "frame"]
    visits = "history_visits(history_item, visit_time, redirect_destination)"
    database(path, {"history_items(id, url)": enumerate(URLS), visits: rows})


def takeout(path):
    rows = [
        {
            "page_transition": "LINK" if kind == "page" else "AUTO_SUBFRAME",
            "url": URLS[url],
            "time_usec": s * 10**6,
        }
        for s, url, kind in VISITS
    ]
    path.write_text(json.dumps({"Browser History": rows}))


def safari_export(path):
    rows = [
        {"url": URLS[url], "time_usec": s * 10**6} | ({} if kind == "page" else {"destination_url": URLS[0]})
        for s, url, kind in VISITS
    ]
    path.write_text(json.dumps({"metadata": {"browser_name": "Safari"}, "history": rows}))


@pytest.mark.parametrize(
    "writers", [[chrome], [firefox], [safari], [takeout], [safari_export], [chrome, takeout]]
)
def test_pages_match_the_file_and_only_sites_are_kept(writers, tmp_path):
    for write in writers:
        write(tmp_path / write.__name__)
    log = read_log(sorted(tmp_path.iterdir()))
    pages = [second for second, url, kind in VISITS if kind == "page" and url < 2]
    assert by_step(log, "pages") == Counter(datetime(1970, 1, 1) + timedelta(hours=s // 3600) for s in pages)
    assert set(texts(log)) == {"example.org", "news.example.net"}
