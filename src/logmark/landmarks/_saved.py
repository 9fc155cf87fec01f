"""The classes of this package that a model file may name, and the module that holds each."""

CLASSES: dict[str, str] = {
    "Bar": "bar",
    "Chance": "chance",
    "Habit": "habit",
    "LabelModel": "labelled",
    "LandmarkModel": "model",
    "LandmarkNetwork": "labelled",
    "Rarity": "rarity",
    "Routine": "routine",
    "Taste": "recall",
    "Windows": "windows",
}
