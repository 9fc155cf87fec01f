"""The examples that the ranker is fitted on, and its figures with each public set held out."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from benchmarks.ranker.examples import Example, average_precision, f1, in_steps, public_timelines
from benchmarks.ranker.loss import Examples, fit
from benchmarks.ranker.planting import (
    NOISES,
    SHAPES,
    background_of,
    noise_log,
    phone_log,
    planted,
    raised,
    repeated,
    with_states,
)
from logmark.landmarks.ranking.ranker import Ranker
from logmark.logs.timeline import DAY, MINUTE

SAME_SOURCE = {"jumpstarter": "asd", "more-phones": "phone"}  # these are held out together
NOISE_LOGS, BACKGROUNDS = 90, 3  # of each kind of noise; of each public set


def gather(seed: int = 0) -> Examples:
    rng, public, plain, noise, backgrounds = np.random.default_rng(seed), [], [], [], defaultdict(list)
    for name, timeline, events in public_timelines():
        public.append(Example.of(name, timeline, events))
        if len(backgrounds[name]) < BACKGROUNDS and (background := background_of(timeline, rng)):
            backgrounds[name].append(background)
    for number in range(NOISE_LOGS):
        for kind in NOISES:
            timeline = noise_log(kind, *SHAPES[number % len(SHAPES)], rng)
            noise.append(Example.of(kind, timeline))
            if number < 3 * len(SHAPES) and kind != "habits":
                plain.append(Example.of("raised in simulated", *raised(timeline, rng, brief=False)))
            if number < 3 * len(SHAPES) and kind in NOISES[:3]:
                plain.append(Example.of("brief in simulated", *raised(timeline, rng, brief=True)))
            if number < len(SHAPES) and timeline.step < DAY:
                plain.append(Example.of("repeats in simulated", *repeated(timeline, rng)))
            if number < 4 * len(SHAPES) and kind == "normal":
                noise.append(Example.of("states", with_states(timeline, rng)))
            if number < len(SHAPES) and kind in ("normal", "Poisson"):
                backgrounds["simulated"].append(timeline)
    for number, (days, minutes) in enumerate([(28, 5), (28, 1), (90, 15), (14, 5), (180, 60)] * 2, 1000):
        noise.append(Example.of("phone", phone_log(days, minutes * MINUTE, 0, number)[0]))
        timeline, events = phone_log(days, minutes * MINUTE, 3, number)
        plain.append(Example.of("outing in a phone", timeline, in_steps(timeline, events)))
    for name, own in backgrounds.items():
        plain += [
            Example.of(f"{kind} in {name}", *rest) for each in own for kind, *rest in planted(each, rng)
        ]
    return Examples(public, plain, noise)


def figures(examples: list[Example], ranker: Ranker) -> dict[str, np.ndarray]:
    """By set: the mean average precision of the ranking, and the F1 of what is listed unasked."""
    found = defaultdict(list)
    for each in examples:
        ranked = each.ranked(ranker)
        events, listed = each.events_at([own.peak for own in ranked]), sum(own.stands_out for own in ranked)
        found[each.group].append(
            [average_precision(events, len(each.events)), f1(events[:listed], len(each.events))]
        )
    return {name: np.mean(own, axis=0) for name, own in found.items()}


def held_out_figures(examples: Examples) -> dict[str, np.ndarray]:
    """As `figures`, each under a ranker fitted from the start without that set or anything planted in it."""

    def source(example: Example) -> str:
        name = example.group.rpartition(" in ")[2]
        return SAME_SOURCE.get(name, name)

    found = {}
    for name in dict.fromkeys(map(source, examples.public)):
        public, plain = (
            [each for each in own if source(each) != name] for own in (examples.public, examples.planted)
        )
        ranker = fit(replace(examples, public=public, planted=plain))
        found |= figures([each for each in examples.public if source(each) == name], ranker)
    return found
