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
    return Record(record.tag, {"baselines": record.fields["habits"], "calibrations": {}, "last_steps": None})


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
    """The recent steps, the routine, the levels met and the open landmark go on."""
    old, lookout, recent = record.fields, record.fields["lookout"].fields, record.fields["recent"].fields
    timeline = recent["timeline"].fields
    first, days = timeline["first"], timeline["clock"] // (86_400 * 10**6)
    end, today = first + len(days), first + (int(days.searchsorted(days[-1])) if len(days) else 0)
    names = [channel.fields["name"] for channel in timeline["channels"]]
    baselines = [each.fields for each in old["routine"].fields["baselines"]] if old["routine"] else []
    learned = {each["name"]: int(len(each["recent_dates"]) * each["full_day"]) for each in baselines}
    since = dict.fromkeys(old["learning"], old["learning_from"]) if old["lessons"] else {}
    alarms = [
        _part(
            "Alarm",
            id=lookout["id"],
            start=start,
            stop=stop,
            rows=[names.index(baselines[0]["name"])],
            fields={},
            looked=end,
            opened=start,
        )
        for start, stop in filter(None, [lookout["open"]])
    ]
    met = {(names.index(name), code): first - 1 for name, codes in recent["met"].items() for code in codes}
    return _part(
        "EntityState",
        history=_part("History", store=recent["timeline"], first=first, end=end, shift=0),
        running=old["routine"] and _part("RunningRoutine", routine=old["routine"], summed=today, levels={}),
        learning=_part(
            "Learning",
            began=first,
            due=[*old["lessons"], end][0],
            learned=learned | dict.fromkeys(since, 0),
            since=since,
        ),
        alarms=_part(
            "Alarms", told_until=max(first, lookout["closed"], lookout["since"]), open=alarms, asked=first
        ),
        messages=_part(
            "KnownMessages", checksums=days[:0], since=end + 2 * 86_400 * 10**6 // timeline["step"]
        ),
        novelties=_part("Novelties", seen=met, told={}),
        tests=None,
        waited=0,
        patience=0,
        remembered=end,  # repeats count from the upgrade on
    )


def _watcher(record: Record) -> Record:
    old = record.fields
    added = {"sensitivity": 0.1, "position": (*old["position"], ""), "opening": None}
    return _part("Watcher", model=old["model"], stream=old["stream"], entities=old["tracks"], **added)


def _part(name: str, /, **fields: object) -> Record:
    return Record(f"landmarks.{name}", fields)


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
    "landmarks.Watcher": _watcher,
}
