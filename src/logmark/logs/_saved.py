"""The classes of this package that a model file may hold, by tag, and the fields saved of each."""

from logmark._core.persistence.registry import SavedClass

CLASSES = {
    "Channel": SavedClass("timeline.Channel", "name kind group levels unit"),
    "Clock": SavedClass("clock.Clock", "zone changes offsets"),
    "Lane": SavedClass("lanes.Lane", "clock next newest signals"),
    "Layout": SavedClass("layout.Layout", "separator names unused skip joined"),
    "Lines": SavedClass("lines.Lines", "json layout header native style"),
    "LogStream": SavedClass(
        "stream.LogStream",
        "schema entity count time=_time lines=_lines source=_source decimal=_decimal waiting=_waiting "
        "lanes=_lanes",
    ),
    "Pace": SavedClass("schema.Pace", "period hold"),
    "Recipe": SavedClass("schema.Recipe", "signal how pace level longitude paces unit"),
    "Schema": SavedClass(
        "schema.Schema", "step by channels recipes sources zone slack ignore ignored na clocks places"
    ),
    "Source": SavedClass("schema.Source", "name columns time shape keys values shared"),
    "TimeColumns": SavedClass("schema.TimeColumns", "start end format order"),
    "Timeline": SavedClass("timeline.Timeline", "entity step first clock observed channels values"),
}
