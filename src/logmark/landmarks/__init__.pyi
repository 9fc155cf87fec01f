from .findings import Findings as Findings
from .model import LandmarkModel as LandmarkModel
from .moments import Moment as Moment
from .labelled import LandmarkNetwork as LandmarkNetwork
from .labelled import evaluate as evaluate
from .watch import Watcher as Watcher
