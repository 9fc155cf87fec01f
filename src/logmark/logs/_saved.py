"""The classes of this package that a model file may name, and the module that holds each."""

CLASSES: dict[str, str] = {
    "Channel": "timeline",
    "Clock": "clock",
    "Lane": "lanes",
    "Layout": "layout",
    "Lines": "lines",
    "LogStream": "stream",
    "Pace": "schema",
    "Recipe": "schema",
    "Schema": "schema",
    "Source": "schema",
    "TimeColumns": "schema",
    "Timeline": "timeline",
}
