"""Questions about one set of evidence."""

import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError, listing
from logmark._core.frames.columns import is_missing
from logmark._core.validation import check_choice, check_int, generator
from logmark.bayesnet.cpt import check_cells, state_vector
from logmark.bayesnet.dag import read_names
from logmark.bayesnet.inference.exact import NO_CHANCES, Answer, ImpossibleEvidenceError, Question
from logmark.bayesnet.inference.packed import Compiled
from logmark.bayesnet.inference.sampling import BLOCK_ROWS, forward, weigh
from logmark.bayesnet.definition import Model, by_node

if TYPE_CHECKING:
    import polars as pl

Evidence: TypeAlias = Mapping[str, Any] | None
METHODS = ("auto", "junction_tree", "elimination", "sampling")
SAMPLES = 100_000
MAX_SAMPLED_CELLS = 4_000_000_000
# The multiplications that setting up one more query is worth.
QUERY_OVERHEAD = 20_000


class Case(NamedTuple):
    """Evidence as one row of codes. Soft evidence extends the network, and is scaled by `log_scale`."""

    network: Compiled
    codes: Array
    log_scale: float
    given: Mapping[str, Any]
    holder: dict[str, int]  # the node that holds each observation


def log_odds(posteriors: Array, state: int) -> Array:
    with np.errstate(divide="ignore"):
        return np.asarray(
            np.log(posteriors[:, state]) - np.log(np.delete(posteriors, state, axis=1).sum(axis=1))
        )


def odds_shift(after: Array, before: Array) -> Array:
    """A difference of log odds, in which a certainty that stays has not moved."""
    with np.errstate(invalid="ignore"):
        return np.where(after == before, 0.0, after - before)


class Queries(Model):
    """Evidence maps a node to its state. None is unobserved, and a binned node takes a number.

    A mapping from states to likelihoods, in place of a state, is soft evidence.
    """

    def query(
        self,
        targets: str | Iterable[str] | None = None,
        evidence: Evidence = None,
        *,
        method: str = "auto",
        samples: int = SAMPLES,
        random_state: Any = None,
    ) -> dict[str, dict[Any, float]]:
        """The posterior of each target, by default of every node: {"A": {"no": 0.2, "yes": 0.8}}.

        method: "auto" takes the cheaper of "junction_tree" and "elimination", which are exact.
            "sampling" estimates by likelihood weighting, for networks too large for those.
        """
        check_choice("method", method, METHODS)
        case, names = self._case(evidence), self._names(targets)
        nodes = [self._node(name) for name in names]
        if method == "sampling":
            found = self._weigh(case, [[node] for node in nodes], samples, random_state)[0]
            posteriors = [posterior.tolist() for posterior in found]
        else:
            posteriors = self._marginals(case, nodes, method)
        pairs = zip(names, posteriors, strict=True)
        return {name: dict(zip(self._variables[name].states, own, strict=True)) for name, own in pairs}

    def joint(
        self,
        targets: Iterable[str],
        evidence: Evidence = None,
        *,
        method: str = "auto",
        samples: int = SAMPLES,
        random_state: Any = None,
    ) -> "pl.DataFrame":
        """The joint posterior of several nodes: a row per combination of states, with its "probability"."""
        check_choice("method", method, METHODS)
        case, names = self._case(evidence), self._names(targets)
        if not names:
            raise InputError("A joint query needs at least one target.")
        nodes, variables = [self._node(name) for name in names], [self._variables[name] for name in names]
        check_cells("the joint query", math.prod(len(variable.states) for variable in variables))
        if method == "sampling":
            return self._cells(variables, self._weigh(case, [nodes], samples, random_state)[0][0])
        return self._cells(variables, self._joint(case, nodes))

    def evidence_probability(
        self,
        evidence: Evidence,
        *,
        log: bool = False,
        method: str = "auto",
        samples: int = SAMPLES,
        random_state: Any = None,
    ) -> float:
        """The probability of the evidence, which is 0 if it is impossible. Its `log` never underflows."""
        check_choice("method", method, METHODS)
        case = self._case(evidence)
        if method == "sampling":
            total = self._weigh(case, [], samples, random_state)[1]
        else:
            total = self._question(case.network, whole=True).answer(case.codes).totals[0]
        return float(total + case.log_scale if log else np.exp(total + case.log_scale))

    def most_probable(self, evidence: Evidence = None) -> dict[str, Any]:
        """The most probable explanation: the likeliest joint state of all unobserved nodes."""
        case = self._case(evidence)
        observed = (case.codes[:, 0] >= 0).tolist()
        self._ask(case, self._question(case.network, wanted=range(len(self._index)), whole=True, task="best"))
        found = zip(self._parents, case.codes[:, 0].tolist(), observed, strict=False)
        return {name: self._variables[name].states[code] for name, code, seen in found if not seen}

    def explain(self, target: str, evidence: Evidence, state: Any = None) -> "pl.DataFrame":
        """How much each observation moved the probability of a target's state, by default its likeliest.

        There is a row per observation, strongest first: the `probability` given all evidence, the probability
        `without` that observation, the `change` between them, and the same change in natural `log_odds`.
        """
        import polars as pl

        case, node = self._case(evidence), self._node(target := str(target))
        if case.codes[node, 0] >= 0:
            raise InputError(f"The target {target!r} is itself observed, so nothing else can move it.")
        codes = np.repeat(case.codes, len(case.holder) + 1, axis=1)
        codes[list(case.holder.values()), range(1, codes.shape[1])] = -1
        posteriors = self._ask(case._replace(codes=codes), self._question(case.network, kept=[node])).joint
        variable = self._variables[target]
        code = int(posteriors[0].argmax()) if state is None else variable.code(state)
        odds, own = log_odds(posteriors, code), posteriors[:, code]
        table = {
            "node": pl.Series(list(case.holder), dtype=pl.String),
            "value": pl.Series([str(case.given[name]) for name in case.holder], dtype=pl.String),
            "state": variable.decode(np.full(len(case.holder), code)),
            "probability": np.full(len(case.holder), own[0]),
            "without": own[1:],
            "change": own[0] - own[1:],
            "log_odds": odds_shift(odds[:1], odds[1:]),
        }
        return pl.DataFrame(table).sort(pl.col("log_odds").abs(), descending=True, maintain_order=True)

    def sample(self, n: int, random_state: Any = None, *, evidence: Evidence = None) -> "pl.DataFrame":
        """Independent rows from the network, or from its exact posterior given evidence."""
        import polars as pl

        case, rng = self._case(evidence), generator(random_state)
        if (n := check_int("n", n)) * len(self._index) > MAX_SAMPLED_CELLS:
            raise LimitError(
                f"{n:,} rows exceed the limit of {MAX_SAMPLED_CELLS:,} cells; draw them in parts."
            )
        codes = np.empty((len(case.codes), n), np.int16)
        for start in range(0, n, BLOCK_ROWS):
            block = np.repeat(case.codes, min(BLOCK_ROWS, n - start), axis=1)
            if case.holder:
                question = self._question(case.network, whole=True, task="draw")
                self._ask(case._replace(codes=block), question, rng.random(block.shape))
            forward(case.network, block, rng, case.network.order)
            codes[:, start : start + BLOCK_ROWS] = block
        rows = zip(self._index, codes, strict=False)  # soft evidence adds nodes
        columns = [self._variables[name].decode(own) for name, own in rows]
        # A list is quicker, but Polars would rename a column whose name is empty.
        return pl.DataFrame(dict(zip(self._index, columns, strict=True)) if "" in self._index else columns)

    def _names(self, targets: str | Iterable[str] | None) -> list[str]:
        return self.nodes if targets is None else read_names(targets, "targets")

    def _case(self, evidence: Evidence) -> Case:
        network, given = self._ready(), by_node(evidence, "evidence")
        codes, holder = [-1] * len(network), {}
        likelihoods, log_scale = {}, 0.0
        for name, value in given.items():
            node = self._node(name)
            if not isinstance(value, Hashable):
                likelihood = self._likelihood(name, value)
                likelihoods[node], holder[name] = likelihood / likelihood.max(), len(codes)
                log_scale += math.log(likelihood.max())
                codes.append(0)
            elif not is_missing(value):
                codes[node], holder[name] = self._variables[name].code(value), node
        network = network.with_likelihoods(likelihoods) if likelihoods else network
        return Case(network, np.array(codes, np.int16)[:, None].copy(), log_scale, given, holder)

    def _likelihood(self, name: str, value: Any) -> Array:
        try:
            likelihood = state_vector(value, self._variables[name])
        except InputError:
            raise
        except (TypeError, ValueError):
            likelihood = np.array([np.nan])
        if not (likelihood.min() >= 0 and 0 < likelihood.max() < np.inf):
            raise InputError(
                f"Soft evidence on {name!r} needs numbers from 0 up, not all 0, but is {value!r}."
            )
        return likelihood

    def _question(self, network: Compiled, **asked: Any) -> Question:
        return Question(network, memory_limit=self.memory_limit, **asked)

    def _ask(self, case: Case, question: Question, chances: Array = NO_CHANCES) -> Answer:
        answer = question.answer(case.codes, np.ones(case.codes.shape[1]), chances)
        if answer.totals[0] == -np.inf:
            shown = listing((name, case.given[name]) for name in case.holder)
            raise ImpossibleEvidenceError(f"The evidence is impossible in this network: {shown}.")
        return answer

    def _weigh(
        self, case: Case, groups: Sequence[list[int]], samples: int, seed: Any
    ) -> tuple[list[Array], float]:
        return weigh(
            case.network, case.codes[:, 0], groups, check_int("samples", samples, 1), generator(seed)
        )

    def _joint(self, case: Case, nodes: list[int]) -> Array:
        codes = [int(case.codes[node, 0]) for node in nodes]
        free = [node for node, code in zip(nodes, codes, strict=True) if code < 0]
        found = self._ask(case, self._question(case.network, kept=free)).joint[0]
        if len(free) == len(nodes):
            return np.asarray(found)
        joint = np.zeros(case.network.layout.sizes[nodes])
        part = joint[(*(slice(None) if code < 0 else code for code in codes), ...)]
        part[...] = found.reshape(part.shape)
        return joint.ravel()

    def _marginals(self, case: Case, nodes: list[int], method: str) -> list[list[float]]:
        if len(nodes) == 1 or (nodes and method == "elimination"):
            return [self._joint(case, [node]).tolist() for node in nodes]
        network = case.network
        together = self._question(network, wanted=nodes, task="count")
        if method == "auto" and self._cheaper_apart(case, nodes, 2 * together.work(case.codes)):
            return self._marginals(case, nodes, "elimination")
        start, codes = network.state_start, case.codes[:, 0].tolist()
        sums = np.bincount(network.state_of_cell, self._ask(case, together).counts).clip(max=1).tolist()
        return [
            sums[start[node] : start[node + 1]]
            if codes[node] < 0
            else [float(state == codes[node]) for state in range(start[node + 1] - start[node])]
            for node in nodes
        ]

    def _cheaper_apart(self, case: Case, nodes: list[int], together: float) -> bool:
        apart, asked = float(QUERY_OVERHEAD * len(nodes)), set(nodes)
        for node in reversed(case.network.order):  # the lowest nodes cost most, and so settle it soonest
            if apart >= together:
                return False
            if node in asked and case.codes[node, 0] < 0:
                apart += self._question(case.network, kept=[node]).work(case.codes)
        return apart < together
