import numpy as np
import pytest
from sklearn.base import clone

import logmark
from logmark._core.errors import ModelFileError
from logmark._core.persistence.registry import from_record, to_record
from tests.hmm.cases import CASES
from tests.hmm.models import quiet, simulated

ESTIMATORS = [case.estimator for case in CASES]


def reopened(model, path):
    logmark.save(model, path / "model")
    return logmark.load(path / "model")


@quiet
@pytest.mark.parametrize("estimator", ESTIMATORS[:-1], ids=repr)
def test_any_part_of_a_model_may_be_set_by_hand(estimator, tmp_path):
    X = simulated(estimator)
    fitted, model = clone(estimator).fit(X, states=["a", "b"] + [None] * 298), clone(estimator)
    assert vars(reopened(model, tmp_path)) == vars(model)
    for name in sorted(vars(fitted).keys() - vars(model).keys()):
        setattr(model, name, getattr(fitted, name))
        model = reopened(model, tmp_path)
    assert model.score(X) == fitted.score(X)
    assert model.state_labels() == ["a", "b"]


def test_a_classifier_is_fitted_wholly_or_not_at_all(tmp_path):
    model = clone(ESTIMATORS[-1])
    assert not hasattr(reopened(model, tmp_path), "classes_")
    record = to_record(model.fit(np.random.default_rng(0).normal(size=(4, 30, 1)), [0, 1, 0, 1]))
    del record.fields["class_prior_"]
    record.unset.append("class_prior_")
    with pytest.raises(ModelFileError, match="lacks 'class_prior_'"):
        from_record(record)
