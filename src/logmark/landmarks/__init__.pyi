from .findings import Findings as Findings
from .labelled import LandmarkNetwork as LandmarkNetwork
from .labelled import evaluate as evaluate
from .model import LandmarkModel as LandmarkModel
from .moments import Moment as Moment
from .watch import Watcher as Watcher
