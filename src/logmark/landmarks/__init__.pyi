from .findings import Findings as Findings
from .model import LandmarkModel as LandmarkModel
from .moments import Moment as Moment
