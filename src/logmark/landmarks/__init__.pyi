from .evaluation.study import evaluate as evaluate
from .landmark_model import LandmarkModel as LandmarkModel
from .network.estimator import LandmarkNetwork as LandmarkNetwork
from .results import Findings as Findings
from .results import Moment as Moment
from .watch import Watcher as Watcher
