from .adaptive import AdaptiveProbit as AdaptiveProbit
from .drift import Drift as Drift
from .drift import DriftMonitor as DriftMonitor
from .probit import OnlineProbit as OnlineProbit
