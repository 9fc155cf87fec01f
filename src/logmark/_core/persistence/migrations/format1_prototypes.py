"""Format 1 to format 2, for the classes of `logmark.prototypes`."""

from logmark._core.persistence.migrations.steps import Upgrade, renamed

_RENAMED = renamed(owners_="class_indices_", softening_="distance_offset_", sharpness_="inverse_temperature_")

UPGRADES: dict[str, Upgrade] = {
    f"prototypes.{name}Classifier": _RENAMED for name in ("EACH", "IRPA", "Prototype", "RPA")
}
