"""The classes of this package that a model file may name, and the module that holds each."""

CLASSES: dict[str, str] = {
    "Condition": "rules",
    "EACHClassifier": "estimators.each",
    "Encoding": "encoding",
    "IRPAClassifier": "estimators.rpa",
    "PrototypeClassifier": "estimators.budget",
    "RPAClassifier": "estimators.rpa",
    "Rule": "rules",
    "RuleClassifier": "estimators.rule_list",
    "Scaling": "scaling",
}
