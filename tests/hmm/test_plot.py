import numpy as np
import pytest

from logmark import hmm
from tests.hmm.models import table


def test_a_plot_shows_series_and_states():
    plt = pytest.importorskip("matplotlib.pyplot")
    frame = table().rename({"level": "$\\level$"})
    ax = hmm.MixedHMM(2, random_state=0).fit(frame).plot(frame, columns=["$\\level$"])
    ax.figure.canvas.draw()
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["$\\level$", "state 0", "state 1"]
    assert len(np.unique(ax.images[0].get_array()[0], axis=0)) == 2
    plt.close(ax.figure)
