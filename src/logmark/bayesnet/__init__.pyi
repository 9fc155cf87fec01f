from .bayesian_network import BayesianNetwork as BayesianNetwork
from .classifier import BayesNetClassifier as BayesNetClassifier
from .dag import structural_distance as structural_distance
from .hybrid.hybrid_network import HybridNetwork as HybridNetwork
from .inference.exact import ImpossibleEvidenceError as ImpossibleEvidenceError
from .structure.structure_learner import arc_strength as arc_strength
from .structure.structure_learner import learn_structure as learn_structure
from .structure.structure_learner import structure_score as structure_score
