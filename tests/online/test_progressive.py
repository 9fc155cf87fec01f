import numpy as np
import pytest
from sklearn.metrics import log_loss, r2_score, roc_auc_score

from logmark import InputError
from logmark.online import (
    OnlineProbit,
    OnlineRegressor,
    RefitOnDrift,
    RegressionValidation,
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


@pytest.mark.parametrize(
    "model", [OnlineProbit(), RefitOnDrift(OnlineProbit(), min_rows=20)], ids=["online", "refit"]
)
def test_several_classes_agree_with_scikit_learn(stream, model):
    X, y = stream[0], stream[1] + stream[0]["mobile"].to_numpy()
    result = progressive_validation(model, X, y)
    assert result.log_loss == pytest.approx(log_loss(y, result.proba))
    assert result.auc == pytest.approx(roc_auc_score(y, result.proba, multi_class="ovr"))
    assert result.accuracy == np.mean(result.proba.argmax(axis=1) == y)
    assert result.normalised_entropy < 0.8
    assert result.reliability(3)["observed"].is_sorted()
    for wrong in result.proba[:, :2], result.proba[:, 0]:
        with pytest.raises(InputError, match="column"):
            Validation(y, wrong)


def test_regression_agrees_with_scikit_learn(stream):
    X, y = stream[0], 1e6 + stream[1] + stream[0]["mobile"].to_numpy()
    result = progressive_validation(OnlineRegressor(), X, y)
    assert result.r2 == pytest.approx(r2_score(y[2:], result.predictions[2:]))
    assert result.mae == pytest.approx(np.abs(y - result.predictions)[2:].mean())
    assert result.coverage == pytest.approx(0.9, abs=0.03)
    assert "intervals" not in RegressionValidation(y, result.predictions).summary()
