from .label_model import LabelModel as LabelModel
from .marks import read_labels as read_labels
from .network import LandmarkNetwork as LandmarkNetwork
from .study import Study as Study
from .study import evaluate as evaluate
