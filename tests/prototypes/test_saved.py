import pytest
from sklearn.base import clone

import logmark
from logmark._core.errors import ModelFileError
from logmark.prototypes import IRPAClassifier
from tests.prototypes.cases import CASES
from tests.prototypes.samples import blobs


def test_the_output_setting_is_saved(tmp_path):
    X, y = blobs()
    model = IRPAClassifier().set_output(transform="polars").fit(X, y)
    logmark.save(model, tmp_path / "model")
    assert logmark.load(tmp_path / "model").transform(X).equals(model.transform(X))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_fitted_fields_are_saved_all_or_none(case, tmp_path):
    model = clone(case.estimator)
    logmark.save(model, tmp_path / "model")
    model = logmark.load(tmp_path / "model").fit(*blobs())
    del model.n_rows_seen_
    with pytest.raises(ModelFileError, match="lacks 'n_rows_seen_'"):
        logmark.save(model, tmp_path / "model")
