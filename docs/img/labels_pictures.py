"""Draw the pictures of labels.md and evaluate.md: python -m docs.img.labels_pictures."""

from pathlib import Path

from benchmarks.supervised import inside
from logmark.landmarks import LandmarkNetwork, evaluate
from logmark.logs.simulate import LANDMARKS, simulate_phone

HERE = Path(__file__).parent

log, events = simulate_phone(84, step_seconds=1800, landmarks=list(LANDMARKS) * 8)
few = log.select("time", "place_wifi", "place_accuracy_m", "phone_screen", "phone_messages")
(HERE / "labels-evaluate.svg").write_text(evaluate(few, events).to_svg())

groups = {
    "place": ["place_wifi", "place_outdoors", "time"],
    "surroundings": ["surroundings_noise_db", "surroundings_devices"],
    "phone": ["phone_photos", "phone_screen"],
}
network = LandmarkNetwork(groups, split="weekday").fit(log, inside(log, events))
network.draw(HERE / "labels-network.svg", "Monday")
