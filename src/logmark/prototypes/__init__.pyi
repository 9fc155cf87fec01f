from .cells import split_cells as split_cells
from .covering import learn_rules as learn_rules
from .nearest import nearest_prototype as nearest_prototype
from .rules import Condition as Condition
from .rules import Rule as Rule
from .rules import match_rules as match_rules
