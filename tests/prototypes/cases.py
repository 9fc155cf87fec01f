from logmark.prototypes import (
    EACHClassifier,
    IRPAClassifier,
    PrototypeClassifier,
    RPAClassifier,
    RuleClassifier,
)
from tests.estimator_case import Case

IN_ORDER = {
    "check_sample_weight_equivalence_on_dense_data": "It visits the rows in a random order, which repeating "
    "them changes."
}
CASES = [
    Case(RPAClassifier()),
    Case(IRPAClassifier(), expected_failures=IN_ORDER),
    Case(PrototypeClassifier(passes=3), expected_failures=IN_ORDER),
    Case(EACHClassifier(), expected_failures=IN_ORDER),
    Case(RuleClassifier()),
]
