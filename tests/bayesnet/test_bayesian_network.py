import subprocess
import sys

import polars as pl
import pytest

from logmark import LogmarkWarning
from logmark.bayesnet import BayesianNetwork


def test_learning_takes_any_name_and_leaves_out_empty_columns():
    frame = pl.DataFrame({"*": ["x", "y"] * 20, "^a$": ["p", "q"] * 20, "none": [None] * 40})
    with pytest.warns(LogmarkWarning, match="empty columns 'none'"):
        net = BayesianNetwork.learn(frame)
    assert BayesianNetwork.learn(net.sample(50, 0)).states == {"*": ["x", "y"], "^a$": ["p", "q"]}


def test_scikit_learn_is_not_imported():
    code = "from logmark.bayesnet import BayesianNetwork, learn_structure\n"
    code += "import sys; sys.exit('sklearn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
