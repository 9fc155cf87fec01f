"""What every classifier here shares: reading tables and labels, and working through rows in chunks."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from logmark._core.arrays import Array, for_kernel
from logmark._core.errors import InputError, LimitError
from logmark._core.estimator_bases import BaseEstimator, ClassifierMixin, NotFittedError
from logmark._core.estimators import fitted_columns, read_labels, remember_columns, unchanged_on_failure
from logmark._core.frames.columns import Column, Table, as_table
from logmark._core.frames.dtypes import is_number_matrix
from logmark._core.parallel import map_chunks, thread_count
from logmark.prototypes.preprocessing.one_hot import MOST_VALUES, CodedOnce, Encoding, Reader
from logmark.prototypes.preprocessing.weights import Weights, weigh_examples

CHUNK = 4096
MOST_CLASSES = 10_000


class TableClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Subclasses learn from a matrix of features in the user's units, with NaN for missing.

    What they hold for speed alone goes in `_predictor`, which `_build_predictor` builds and no file stores.
    """

    class_weight: Any
    n_jobs: int | None
    _predictor: Any

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from an array or a frame. Text, boolean and categorical columns are categories.

        Whole numbers in `sample_weight` count repeated rows; other weights are relative.
        """
        return self._fit_table(X, y, sample_weight, final=True)

    def _fit_table(self, X: Any, y: Any, sample_weight: Any, *, final: bool) -> Self:
        thread_count(self.n_jobs)
        with unchanged_on_failure(self):
            table = as_table(X)
            remember_columns(self, table)
            self.classes_, codes = read_labels(y, len(table))
            if len(self.classes_) > MOST_CLASSES:
                raise LimitError(
                    f"The labels hold {len(self.classes_):,} classes, and the limit is {MOST_CLASSES:,}. "
                    "Are they identifiers or amounts?"
                )
            self._check_size(len(table))
            used, labels, weights, class_of = weigh_examples(
                codes, self.classes_.tolist(), sample_weight, self.class_weight, final=final
            )
            self.n_rows_seen_ = len(labels)
            self._fit(self._encoded(X, table)[used], labels, weights, class_of)
            self._predictor = self._build_predictor()
        return self

    def _encoded(self, X: Any, table: Table) -> Array:
        """Learn the encoding, and apply it."""
        if is_number_matrix(X) and X.size <= MOST_VALUES and not np.isinf(X).any():
            self.encoding_ = Encoding(table.names, list(range(X.shape[1])), [None] * X.shape[1], {})
            return for_kernel(X)
        columns: list[Column] = [CodedOnce(each.name, each.values) for each in table.columns]
        self.encoding_ = Encoding.of(columns)
        return self._matrix(columns)

    def _check_size(self, rows: int) -> None:
        """Refuse a job that would take too long."""

    def _fit(self, rows: Array, labels: Array, weights: Weights, class_of: Array) -> None:
        """`labels` are numbered by first appearance, and `class_of[label]` is the index into `classes_`."""
        raise NotImplementedError

    def _build_predictor(self) -> Any:
        return None

    def _matrix(self, columns: list[Column]) -> Array:
        if not self.encoding_.sources:
            raise InputError(
                "No column holds numbers or a value that repeats, so there is nothing to learn from."
            )
        read = self.encoding_.reader(columns)
        rows = np.empty((len(columns[0]), len(self.encoding_.sources)))
        for start in range(0, len(rows), CHUNK):
            rows[start : start + CHUNK] = read(start, min(start + CHUNK, len(rows)))
        return rows

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call fit first.")

    def _reader(self, X: Any) -> tuple[Reader, int]:
        numeric = is_number_matrix(X) and self.encoding_.is_plain
        if numeric and X.shape[1:] == (self.n_features_in_,):
            return lambda start, stop: X[start:stop], len(X)
        table = as_table(X)
        return self.encoding_.reader(fitted_columns(self, table)), len(table)

    def _map(self, X: Any, work: Callable[[Array], Array], chunk: int = CHUNK) -> Array:
        """The results of `work` on chunks of X's features, end to end."""
        read, count = self._reader(X)
        try:
            first = work(read(0, min(count, chunk)))
            if count <= chunk:
                return first
            results = np.empty((count, *first.shape[1:]), first.dtype)

            def fill(start: int, stop: int) -> None:
                results[start:stop] = work(read(start, stop)) if start else first

            map_chunks(fill, count, chunk, self.n_jobs)
        except FloatingPointError:
            for column in as_table(X).columns:
                column.numbers()  # names the infinite cell
            raise
        return results

    def __sklearn_is_fitted__(self) -> bool:
        return "_predictor" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_predictor"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "classes_" in state:
            self._predictor = self._build_predictor()
