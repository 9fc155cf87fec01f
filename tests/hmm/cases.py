from logmark import hmm
from tests.estimator_case import Case

SYMMETRIC = {
    "test_true_and_false_match_in_every_spelling_and_library": (
        "Its states are whether the flag changes, which is the same for its opposite."
    )
}
CASES = [
    Case(hmm.GaussianHMM(2, "full", random_state=0), "continuous"),
    Case(hmm.GMMHMM(2, 2, n_init=2, tol=0.1, random_state=0), "continuous"),
    Case(hmm.MixedHMM(2, random_state=0), "continuous"),
    Case(hmm.AutoregressiveHMM(2, random_state=0), "continuous", expected_failures=SYMMETRIC),
    Case(hmm.PoissonHMM(2, random_state=0), "counts"),
    Case(hmm.MultinomialHMM(2, random_state=0), "counts"),
    Case(hmm.CategoricalHMM(2, random_state=0), "symbols"),
    Case(hmm.HMMClassifier(hmm.GaussianHMM(2, left_to_right=True, n_init=2), random_state=0), sequences=True),
]
