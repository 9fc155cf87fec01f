from .classifier import BayesNetClassifier as BayesNetClassifier
from .graph import structural_distance as structural_distance
from .network import BayesianNetwork as BayesianNetwork
from .queries import ImpossibleEvidenceError as ImpossibleEvidenceError
from .structure import arc_strength as arc_strength
from .structure import learn_structure as learn_structure
from .structure import structure_score as structure_score
