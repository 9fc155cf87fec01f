"""The classes of this package that a model file may name, and the module that holds each."""

CLASSES: dict[str, str] = {
    "Bar": "bar",
    "Chance": "chance",
    "Habit": "habit",
    "LabelModel": "labelled",
    "LandmarkModel": "model",
    "LandmarkNetwork": "labelled",
    "Preference": "recall.preference",
    "Rarity": "rarity",
    "Routine": "routine",
    "Sketch": "recall.traits",
    "Taste": "recall.taste",
    "Verdict": "recall.verdicts",
    "Windows": "windows",
}
