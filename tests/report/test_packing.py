from base64 import b64decode

import numpy as np

from logmark.report.packing import pack_charts


def test_packed_charts_keep_their_shape_at_any_scale():
    shape = np.array([0, 0.3, np.nan, 1])
    charts = [(shape + 1e9,), (shape * 1e-12,), (np.full(2, 7.0),), (np.array([np.nan, np.inf]),)]
    packed = pack_charts(charts, "<u2")
    codes = np.frombuffer(b64decode(packed["codes"]), "<u2")
    assert codes.tolist() == [1, 19661, 0, 65535] * 2 + [1, 1, 0, 0]
    assert np.frombuffer(b64decode(packed["bounds"]))[:6].tolist() == [1e9, 1e9 + 1, 0, 1e-12, 7, 7]
