from .drift.monitor import Drift as Drift
from .drift.monitor import DriftMonitor as DriftMonitor
from .drift.refit import RefitOnDrift as RefitOnDrift
from .probit.adaptive import AdaptiveProbit as AdaptiveProbit
from .probit.estimator import OnlineProbit as OnlineProbit
from .progressive import Validation as Validation
from .progressive import progressive_validation as progressive_validation
