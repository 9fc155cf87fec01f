import numpy as np
import pytest
from numpy.testing import assert_allclose

import logmark
from logmark.prototypes import PrototypeClassifier
from tests.prototypes.samples import visits


def test_the_plot_shows_every_prototype_in_the_chosen_columns():
    plt = pytest.importorskip("matplotlib.pyplot")
    X, y = visits()
    model = PrototypeClassifier(9).fit(X, np.char.add("$\\", np.char.add(y, "$")))
    ax = model.plot(X, columns=("minutes", "noise"))
    ax.figure.canvas.draw()
    drawn = np.vstack([dots.get_offsets() for dots in ax.collections[1::2]])
    assert_allclose(np.sort(drawn[:, 0]), np.sort(model.prototype_table()["minutes"]))
    assert model.plot(X, y).get_xlabel() == "learned direction 1"
    with pytest.raises(logmark.InputError, match="numeric column 'place'"):
        model.plot(X, columns=("place", "noise"))
    plt.close("all")
