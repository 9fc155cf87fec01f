"""The page: its template, with the styles, the scripts and the data set into it."""

import json
from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, StrictUndefined

from logmark._core.text import counted
from logmark.landmarks.results import Findings
from logmark.report.payload import build_payload

ASSETS = Path(__file__).with_name("assets")
MOST_DATA = 4_700_000  # bytes
STYLES = ("page", "overview", "cards", "charts")
# They run as one module, so each sees the names of those before it.
SCRIPTS = (
    "dom",
    "time",
    "data",
    "verdicts",
    "view",
    "charts",
    "cards",
    "calendar",
    "timeline",
    "week",
    "main",
)


def render(findings: Findings) -> str:
    """The findings as one HTML page that works offline and may make no request."""
    label_model = findings.model.label_model
    drawings = label_model.drawings() if label_model else {}
    for room in (1, 0.6, 0.3):  # long names and levels can take more than was reckoned
        data = build_payload(findings, room)
        embedded = _embedded(data)
        if len("".join([embedded, *drawings.values()]).encode()) <= MOST_DATA:
            break
    script = "\n".join(_asset(f"scripts/{name}.js") for name in SCRIPTS)
    environment = Environment(autoescape=True, undefined=StrictUndefined, optimized=False)
    return environment.from_string(_asset("page.html")).render(
        title=findings.title,
        notes=findings.notes,
        landmarks=counted(findings.count, "landmark") if findings.count else "Nothing stands out",
        by=findings.model.schema.by,
        episodes=len(findings.moments),
        cards=len(data["moments"]),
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
