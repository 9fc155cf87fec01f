"""What the engines' estimators take from scikit-learn, or the little of it that a command needs.

Importing scikit-learn brings in pandas and most of SciPy, and takes longer than all the rest of a small job.
A command puts its model in no pipeline or search, so there the base classes only hold parameters.
A program never gets them, nor does a process that has already imported scikit-learn.
"""

import copy
import inspect
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from logmark._core import process

__all__ = [
    "BaseEstimator",
    "ClassNamePrefixFeaturesOutMixin",
    "ClassifierMixin",
    "NotFittedError",
    "RegressorMixin",
    "TransformerMixin",
    "available_if",
    "clone",
]

if TYPE_CHECKING or not process.plain_estimators or "sklearn" in sys.modules:
    with process.collecting_seldom():
        from sklearn.base import (
            BaseEstimator,
            ClassifierMixin,
            ClassNamePrefixFeaturesOutMixin,
            RegressorMixin,
            TransformerMixin,
            clone,
        )
        from sklearn.exceptions import NotFittedError
        from sklearn.utils.metaestimators import available_if
else:

    class BaseEstimator:
        def get_params(self, deep: bool = True) -> dict[str, Any]:
            names = sorted(list(inspect.signature(type(self).__init__).parameters)[1:])
            return {name: getattr(self, name) for name in names}

        def set_params(self, **parameters: Any) -> Self:
            if unknown := parameters.keys() - self.get_params().keys():
                raise ValueError(f"Invalid parameter {min(unknown)!r} for {type(self).__name__}.")
            for name, value in parameters.items():
                setattr(self, name, value)
            return self

    class ClassifierMixin: ...

    class RegressorMixin: ...

    class TransformerMixin: ...

    class ClassNamePrefixFeaturesOutMixin: ...

    class NotFittedError(ValueError, AttributeError): ...

    def clone(model: BaseEstimator) -> BaseEstimator:
        return type(model)(**copy.deepcopy(model.get_params()))

    def available_if(holds: Callable[[Any], bool]) -> Callable[[Any], property]:
        def bound(model: Any, method: Any) -> Any:
            if not holds(model):
                raise AttributeError(method.__name__)
            return method.__get__(model)

        return lambda method: property(lambda model: bound(model, method))
