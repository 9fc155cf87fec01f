from logmark.online import AdaptiveProbit, OnlineProbit, OnlineRegressor, RefitOnDrift
from tests.estimator_case import Case

ORDER = "an online learner depends on the order of its rows, and the check shuffles them"
WEIGHTS = {f"check_sample_weight_equivalence_on_{kind}_data": ORDER for kind in ("dense", "sparse")}
NUMBERS = {
    "test_labels_may_be_text_booleans_or_signs": "a regressor predicts numbers",
    "test_shift_and_scale_change_no_decision": "numbers agree only to rounding, as test_regressor.py checks",
}

CASES = [
    Case(OnlineProbit(), expected_failures=WEIGHTS),
    Case(AdaptiveProbit(), expected_failures=WEIGHTS),
    Case(OnlineRegressor(), expected_failures=WEIGHTS | NUMBERS),
    Case(RefitOnDrift(OnlineProbit())),
]
