from .classifier import BayesNetClassifier as BayesNetClassifier
from .graph import structural_distance as structural_distance
from .inference import ImpossibleEvidenceError as ImpossibleEvidenceError
from .network import BayesianNetwork as BayesianNetwork
from .structure import arc_strength as arc_strength
from .structure import learn_structure as learn_structure
from .structure import structure_score as structure_score
