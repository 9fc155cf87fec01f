from logmark.bayesnet import BayesNetClassifier
from tests.estimator_case import Case

CASES = [Case(BayesNetClassifier(random_state=0))]
