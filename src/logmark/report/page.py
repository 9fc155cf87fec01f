"""The page: its template, with the styles, the scripts and the data set into it."""

import json
from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from logmark._core.text import counted
from logmark.landmarks.results import Findings
from logmark.report.labelled import LabelledEvents
from logmark.report.payload import build_payload

ASSETS = Path(__file__).with_name("assets")
MOST_DATA = 4_700_000  # bytes
VIEWER_ROOM = 5  # times the data of a file, which is passed around as the viewer's page is not
STYLES = ("page", "overview", "cards", "charts")
# They run as one module, so each sees the names of those before it.
SCRIPTS = {
    "base": "dom time data",
    "verdicts": "opinions storage connection tray",
    "search": "periods vocabulary parser",
    "view": "selection address controls",
    "cards": "charts route card list saving",
    "overview": "calendar timeline week labels",
    ".": "main",
}


def render(findings: Findings, *, revision: int | None = None) -> str:
    """The findings as one HTML page that works offline and may make no request.

    The viewer gives the `revision` that it serves, and gets a page that sends verdicts back to it.
    """
    label_model, served = findings.model.label_model, revision is not None
    drawings, events = label_model.drawings() if label_model else {}, LabelledEvents.of(findings)
    for room in (VIEWER_ROOM,) if served else (1, 0.6, 0.3):  # long names can take more than was reckoned
        data = build_payload(findings, room)
        data.update(revision=revision, labels=events.rows())
        embedded = _embedded(data)
        if len("".join([embedded, *drawings.values()]).encode()) <= MOST_DATA:
            break
    paths = [f"scripts/{folder}/{name}.js" for folder, names in SCRIPTS.items() for name in names.split()]
    script = "\n".join(map(_asset, paths))
    environment = Environment(autoescape=True, undefined=StrictUndefined, optimized=False)
    return environment.from_string(_asset("page.html")).render(
        title=findings.title,
        notes=findings.notes,
        landmarks=counted(findings.count, "landmark") if findings.count else "Nothing stands out",
        by=findings.model.schema.by,
        episodes=len(findings.moments),
        cards=len(data["moments"]),
        served=served,
        command=findings.command,
        labelled=bool(findings.labels),
        in_common=events.in_common() if label_model else "",
        trust=events.trust(),
        drawings=drawings,
        held_out=label_model.held_out if label_model else [],
        style="\n".join(_asset(f"styles/{name}.css") for name in STYLES),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        data=embedded,
    )


def _asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")


def _embedded(data: dict[str, Any]) -> str:
    """JSON that cannot end its script element. Jinja's `tojson` would double the size of Korean text."""
    return json.dumps(
        data, ensure_ascii=False, separators=(",", ":"), allow_nan=False, check_circular=False
    ).replace("<", r"\u003c")
