from .evaluation.study import evaluate as evaluate
from .findings import Findings as Findings
from .model import LandmarkModel as LandmarkModel
from .moments import Moment as Moment
from .network.estimator import LandmarkNetwork as LandmarkNetwork
from .watch import Watcher as Watcher
