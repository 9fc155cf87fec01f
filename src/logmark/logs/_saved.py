"""The classes of this package that a model file may hold, by tag, and the fields saved of each."""

from logmark._core.persistence.registry import SavedClass

CLASSES = {
    "Channel": SavedClass("timeline.Channel", "name kind group levels unit title occasional"),
    "ChannelSpec": SavedClass(
        "schema.ChannelSpec",
        "signal aggregation sampling level longitude entity_sampling unit rule accuracy drop_outs "
        "lowest_angle denoised",
    ),
    "Clock": SavedClass("resample.grid.Clock", "zone changes offsets"),
    "Dialect": SavedClass("formats.tabular.csv_dialect.Dialect", "separator names unused skip joined"),
    "EntityBuffer": SavedClass(
        "streaming.watermark.EntityBuffer", "clock next newest signals", optional="leapt"
    ),
    "LogStream": SavedClass(
        "streaming.log_stream.LogStream",
        "schema entity count time=_time format=_format source=_source decimal=_decimal waiting=_waiting "
        "buffers=_buffers",
    ),
    "Sampling": SavedClass("schema.Sampling", "period hold"),
    "Schema": SavedClass(
        "schema.Schema",
        "step by channels specs sources zone slack ignore ignored na context clocks places infers_clock "
        "plain_messages",
    ),
    "SourceSpec": SavedClass(
        "schema.SourceSpec", "name columns time shape keys values shared table declared"
    ),
    "TimeColumns": SavedClass("schema.TimeColumns", "start end format order"),
    "Timeline": SavedClass("timeline.Timeline", "entity step first clock observed channels values"),
}
