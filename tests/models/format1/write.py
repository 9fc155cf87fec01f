"""How the files beside this one were written, by logmark 0.1.0 (commit b5ec0d1). Never run it again here.

The log is simulated: two people for 28 days and a third for the last three, with a party every fourth day.
"""

import json
import shutil
import subprocess
import sys
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl

import logmark

START = datetime(2024, 1, 1)
SEARCHES = [
    {"query": ""},
    {"query": "party"},
    {"query": "loud weekend evening"},
    {"query": "more visitors not dismissed", "entity": "Bo"},
    {"query": "chat or mail"},
    {"after": "party", "within": "5d"},
]
SIMILAR = [{"which": 1}, {"which": "party", "entity": "Ann"}, {"which": "2024-01-08 19:00", "top": 3}]


def person(name, seed, party_hour, first_day=0):
    rng, hour = np.random.default_rng(seed), np.arange(24 * first_day, 24 * 28)
    party = (hour % 96 >= party_hour) & (hour % 96 < party_hour + 3)
    away = (hour % 24 > 8) & (hour % 24 < 17)
    return pl.DataFrame(
        {
            "time": [START + timedelta(hours=int(h)) for h in hour],
            "person": name,
            "room_noise": (40 + 5 * seed + 5 * away + 30 * party + rng.normal(size=len(hour))).round(1),
            "room_visitors": rng.poisson(1 + 9 * party),
            "phone_app": rng.choice(["chat", "mail", "map"], len(hour)),
            "latitude": (10 + seed + 0.05 * away + rng.normal(0, 1e-4, len(hour))).round(5),
            "longitude": (20 + rng.normal(0, 1e-4, len(hour))).round(5),
            "party": party,
        }
    )


def run(words):
    done = subprocess.run(
        [sys.executable, "-m", "logmark", *words.split()], check=True, stdout=subprocess.PIPE
    )
    return done.stdout.decode()


def give_verdicts(report):
    """Keep and name two landmarks, dismiss one, take one back, and download."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(report.absolute().as_uri())
        cards = page.locator("#cards article")
        for card, button in (0, "Keep"), (1, "Keep"), (2, "Dismiss"), (3, "Keep"), (3, "Keep"):
            cards.nth(card).get_by_role("button", name=button).click()
        for card, name in (0, "party"), (1, '=Zoë, "the do"'):
            cards.nth(card).get_by_role("textbox").fill(name)
            page.keyboard.press("Enter")
        with page.expect_download() as download:
            page.get_by_role("button", name="Download verdicts").click()
        download.value.save_as("verdicts.csv")


def learned(model):
    """What a model holds, under the attribute names of 0.1.0."""
    schema, networks = model.schema, model.learned and model.learned.networks
    return {
        "step": schema.step,
        "by": schema.by,
        "channels": [[c.name, c.kind, c.group, c.levels] for c in schema.channels],
        "places": [[key, np.asarray(centres).tolist()] for key, centres in schema.places.items()],
        "weeks": {
            f"{entity} {habit.name}": (habit.origin + habit.profile).round(3).tolist()
            for entity, routine in model.routines.items()
            for habit in routine.habits
            if not habit.rarity
        },
        "verdicts": [[v.entity, v.start, v.end, v.choice, v.name] for v in model.taste.verdicts]
        if model.taste
        else [],
        "networks": {
            day: {"arcs": (net := networks.network(day)).arcs, "tables": tables_of(net)}
            for day in (networks.in_use if networks else ())
        },
    }


def tables_of(network):
    return {node: np.ravel(network.tables[node]).round(5).tolist() for node in network.nodes}


def main():
    log = pl.concat([person("Ann", 0, 90), person("Bo", 1, 43), person("Cy", 2, 90, 25)]).sort(
        "time", "person"
    )
    starts = log.filter("party", ~pl.col("party").shift().over("person")).select("person", start="time")
    parties = starts.with_columns(end=pl.col("start") + timedelta(hours=3))
    cut = START + timedelta(days=21)
    parties.write_csv("parties.csv", datetime_format="%F %T")
    parties.filter(pl.col("start") < cut).write_csv("labels.csv", datetime_format="%F %T")
    log.drop("party").filter(pl.col("time") < cut).write_parquet("people.parquet")
    later = log.drop("party").filter(pl.col("time") >= cut).write_csv(datetime_format="%F %T")

    run("find people.parquet --by person --out folder")
    give_verdicts(Path("folder/report.html"))
    run("find people.parquet --by person --labels labels.csv --feedback verdicts.csv --out folder")
    Path("folder/model.logmark").rename("taught.logmark")
    run("find people.parquet --by person --feedback verdicts.csv --out folder")
    subprocess.run(["gzip", "-9n", "folder/report.html"], check=True)

    # At the checkpoint a landmark of Bo is open, and the routine of Cy is not yet learned.
    watch = "watch later.csv --model folder/model.logmark --no-follow --checkpoint "
    Path("later.csv").write_text(later[: later.index("2024-01-27 00:00")])
    before = run(watch + "checkpoint.logmark")
    Path("later.csv").write_text(later)
    Path("copy").write_bytes(Path("checkpoint.logmark").read_bytes())
    after = run(watch + "copy")
    Path("copy").unlink()

    def rows(frame):
        return {"columns": frame.columns, "rows": json.loads(json.dumps(frame.rows(), default=str))}

    models = [
        *Path().rglob("model.logmark"),
        Path("taught.logmark"),
        *Path("..").glob("LandmarkModel*.logmark"),
    ]
    answers = {
        "search": [[ask, rows(logmark.search("folder", **ask))] for ask in SEARCHES],
        "similar": [[ask, rows(logmark.similar("folder", **ask))] for ask in SIMILAR],
        "watch": [[json.loads(line) for line in text.splitlines()] for text in (before, after)],
        "learned": {str(path): learned(logmark.load(path)) for path in models},
        "fingerprint": logmark.find("people.parquet", by="person").fingerprint,
    }
    Path("answers.json").write_text(json.dumps(answers, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    main()
