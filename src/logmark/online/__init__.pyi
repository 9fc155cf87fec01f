from .adaptive import AdaptiveProbit as AdaptiveProbit
from .drift import Drift as Drift
from .drift import DriftMonitor as DriftMonitor
from .probit import OnlineProbit as OnlineProbit
from .refit import RefitOnDrift as RefitOnDrift
from .validation import Validation as Validation
from .validation import progressive_validation as progressive_validation
