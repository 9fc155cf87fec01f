import numpy as np
import pytest
from scipy.stats import chi2_contingency

from logmark.online.drift import change_point


def test_the_log_likelihood_ratio_is_half_the_g_statistic():
    totals = np.zeros((3, 1, change_point.FIELDS))
    totals[1:, 0, 3], totals[1:, 0, change_point.BINNED] = [10, 45], [50, 90]
    statistic = chi2_contingency([[10, 40], [35, 5]], correction=False, lambda_="log-likelihood").statistic
    assert change_point.log_likelihood_ratio(totals, 0, 1, 2, 0, 3, 50, 0) == pytest.approx(statistic / 2)
