from logmark.online import AdaptiveProbit, OnlineProbit, RefitOnDrift
from tests.estimator_case import Case

ORDER = "an online learner depends on the order of its rows, and the check shuffles them"
WEIGHTS = {f"check_sample_weight_equivalence_on_{kind}_data": ORDER for kind in ("dense", "sparse")}

CASES = [
    Case(OnlineProbit(), expected_failures=WEIGHTS),
    Case(AdaptiveProbit(), expected_failures=WEIGHTS),
    Case(RefitOnDrift(OnlineProbit())),
]
