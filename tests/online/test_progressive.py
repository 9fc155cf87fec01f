import numpy as np
import pytest
from sklearn.metrics import log_loss, roc_auc_score

from logmark import InputError
from logmark.online import (
    OnlineProbit,
    Validation,
    progressive_validation,
)


def test_validation_agrees_with_scikit_learn(stream):
    X, y = stream
    result = progressive_validation(OnlineProbit(), X, np.array(["no", "yes"])[y], delay=10)
    proba = OnlineProbit().progressive_proba(X, y, 10)
    assert result.log_loss == pytest.approx(log_loss(y, proba))
    assert Validation(y, proba.round(1)).auc == pytest.approx(roc_auc_score(y, proba.round(1)))
    assert result.normalised_entropy == pytest.approx(
        log_loss(y, proba) / log_loss(y, np.full(600, y.mean()))
    )
    assert result.calibration == pytest.approx(proba.mean() / y.mean())
    assert result.curve(6)["log_loss"].mean() == pytest.approx(result.log_loss)
    assert result.reliability(3)["observed"].is_sorted()
    along, _ = result.plot(result.plot(label="first"), "second")
    assert len(along.lines) == 2
    assert np.isnan(Validation([1, 1], [0.5, 0.9]).auc)
    with pytest.raises(InputError, match="probability"):
        Validation([0, 1], [0.5, 1.5])
