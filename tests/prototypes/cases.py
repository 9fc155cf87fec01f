from logmark.prototypes import (
    EACHClassifier,
    IRPAClassifier,
    PrototypeClassifier,
    RPAClassifier,
    RuleClassifier,
)
from tests.estimator_case import Case

CASES = [
    Case(RPAClassifier()),
    Case(IRPAClassifier()),
    Case(PrototypeClassifier(passes=3)),
    Case(EACHClassifier()),
    Case(RuleClassifier()),
]
