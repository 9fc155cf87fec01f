from .classifier import BayesNetClassifier as BayesNetClassifier
from .dag import structural_distance as structural_distance
from .inference.exact import ImpossibleEvidenceError as ImpossibleEvidenceError
from .network import BayesianNetwork as BayesianNetwork
from .structure.learn import arc_strength as arc_strength
from .structure.learn import learn_structure as learn_structure
from .structure.learn import structure_score as structure_score
