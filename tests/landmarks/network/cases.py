from logmark.landmarks import LandmarkNetwork
from tests.estimator_case import Case

CASES = [Case(LandmarkNetwork())]
