import numpy as np

from logmark.online import (
    OnlineProbit,
)


def test_the_rank_follows_a_long_stream_in_a_fixed_sample():
    values = np.random.default_rng(0).exponential(size=(20_000, 1))
    model = OnlineProbit(1e-4).fit(values, (values[:, 0] > 0.5) & (values[:, 0] < 1.5))
    assert model.predict([[0.1], [0.9], [3.0]]).tolist() == [False, True, False]
