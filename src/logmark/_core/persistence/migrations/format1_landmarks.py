"""Format 1 to format 2, for the classes of `logmark.landmarks`."""

import numpy as np

from logmark._core.persistence.migrations.steps import Upgrade, renamed
from logmark._core.persistence.registry import Record


def _baseline(record: Record) -> Record:
    """Format 2 holds a baseline in units of its noise."""
    old, noise = record.fields, record.fields["noise"]
    fields = {
        name: old[name] for name in ("name", "rarity", "bounds", "window", "full_day", "origin", "noise")
    }
    fields |= {
        "resolution": old["resolution"] / noise,
        "profile": old["profile"] / noise,
        "scales": old["spreads"] / noise,
    }
    fields |= {"monthly": {}, "yearly": np.zeros((0, 2)), "recent_dates": old["recent_dates"]}
    # The columns are a count, two sums of values and two sums of products.
    return Record(
        "landmarks.ChannelBaseline",
        fields | {"recent_sums": old["recent_sums"] / noise ** np.array([0, 1, 1, 2, 2])},
    )


def _routine(record: Record) -> Record:
    """How far a log usually strays is measured anew, on the next log, in the present finder's terms."""
    return Record(record.tag, {"baselines": record.fields["habits"], "calibrations": {}})


def _rarity(record: Record) -> Record:
    return Record(record.tag, record.fields | {"likeliest": record.fields["shares"].argmax(axis=2)})


def _stacker(record: Record) -> Record:
    """Its weights were fitted without the finder's landmarks."""
    record.fields["finder_weight"] = 0.0
    upgraded: Record = renamed("landmarks.Stacker", bar="threshold")(record)
    return upgraded


def _episode(record: Record) -> Record:
    return Record("landmarks.EpisodeSummary", record.fields | {"type": "", "features": ()})


def _feedback(record: Record) -> Record:
    """The weights of format 1 followed from the verdicts alone, which now rerank directly."""
    return Record("landmarks.FeedbackModel", {"verdicts": record.fields["verdicts"]})


def _model(record: Record) -> Record:
    if record.fields["learned"] and record.fields["taste"]:  # the judged episodes' scores are probabilities
        for verdict in record.fields["taste"].fields["verdicts"]:
            if episode := verdict.fields["episode"]:
                episode.fields["type"] = "learned"
    del record.fields["bars"]  # thresholds on scores that are no longer given
    upgraded: Record = renamed(learned="label_model", taste="feedback")(record)
    return upgraded


def _entity_state(record: Record) -> Record:
    """The recent steps, the routine and the open landmark go on. When to look next is worked out anew."""
    old, lookout = record.fields, record.fields["lookout"].fields
    timeline = old["recent"].fields["timeline"]
    first, days = timeline.fields["first"], timeline.fields["clock"] // (86_400 * 10**6)
    end, today = first + len(days), first + int(days.searchsorted(days[-1])) if len(days) else first
    running = {"routine": old["routine"], "summed": today, "levels": {}}
    told = max(first, lookout["closed"], lookout["since"])
    spans = [lookout["open"]] if lookout["open"] else []
    alarms = [Record("landmarks.Alarm", {"id": lookout["id"], "start": a, "stop": b}) for a, b in spans]
    return Record(
        "landmarks.EntityState",
        {
            "history": Record("landmarks.History", {"store": timeline, "first": first, "end": end}),
            "running": Record("landmarks.RunningRoutine", running) if old["routine"] else None,
            "tracker": Record("landmarks.Tracker", {"told_until": told, "alarms": alarms}),
            "learning_from": old["learning_from"] if old["lessons"] else first,
            "next_fit": old["lessons"][0] if old["lessons"] else None,
            "next_look": end,
        },
    )


UPGRADES: dict[str, Upgrade] = {
    "landmarks.LandmarkModel": _model,
    "landmarks.Routine": _routine,
    "landmarks.Habit": _baseline,
    "landmarks.Rarity": _rarity,
    # From labels
    "landmarks.Blend": _stacker,
    "landmarks.Curves": renamed("landmarks.AdditiveProbit"),
    "landmarks.Experts": renamed("landmarks.BaseModels", curves="additive", base_odds="prior_log_odds"),
    "landmarks.LabelModel": renamed(
        experts="base_models", blend="stacker", absences="missing_group_offsets", length="event_length"
    ),
    # The landmark network
    "landmarks.Branch": renamed("landmarks.Subnetwork"),
    "landmarks.Group": renamed("landmarks.AttributeGroup"),
    "landmarks.Networks": renamed("landmarks.NetworkEnsemble", branches="subnetworks"),
    # From verdicts
    "landmarks.Sketch": _episode,
    "landmarks.Taste": _feedback,
    "landmarks.Verdict": renamed(seen="episode"),
    # Checkpoints
    "landmarks.Track": _entity_state,
    "landmarks.Watcher": renamed(tracks="entities"),
}
