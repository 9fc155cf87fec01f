"""Inference on one set of evidence."""

import math
from collections.abc import Collection, Container, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError, listing
from logmark._core.frames.scalars import is_missing
from logmark._core.validation import check_choice, check_int, generator
from logmark.bayesnet.cpt import cell_frame, check_cells, state_vector
from logmark.bayesnet.dag import read_names
from logmark.bayesnet.definition import NetworkDefinition, by_node
from logmark.bayesnet.inference.exact import NO_UNIFORMS, ExactQuery, ImpossibleEvidenceError, QueryResult
from logmark.bayesnet.inference.packed import PackedNetwork
from logmark.bayesnet.inference.sampling import BLOCK_ROWS, forward_sample, likelihood_weighting

if TYPE_CHECKING:
    import polars as pl

Evidence: TypeAlias = Mapping[str, Any] | None
METHODS = ("auto", "junction_tree", "elimination", "sampling")
SAMPLES = 100_000
MAX_SAMPLED_CELLS = 4_000_000_000
# The multiplications that setting up one more query is worth.
QUERY_OVERHEAD = 20_000


class CodedEvidence(NamedTuple):
    """Evidence as codes[node, 1]. Soft evidence adds virtual children, scaled by `log_scale`."""

    network: PackedNetwork
    codes: Array
    log_scale: float
    given: Mapping[str, Any]
    evidence_nodes: dict[str, int]  # the node that holds each observation
    intervened: Collection[int]  # these have codes too


def read_interventions(do: Evidence, observed: Container[str]) -> dict[str, Any]:
    imposed = by_node(do, "do")
    for name, value in imposed.items():
        if name in observed:
            raise InputError(f"{name!r} is both observed and set by do; keep one of the two.")
        if not isinstance(value, Hashable) or is_missing(value):
            raise InputError(f"do must set {name!r} to one value, not {value!r}.")
    return imposed


def check_sample_size(n: int, cells_per_row: int) -> int:
    if (n := check_int("n", n)) > (most := MAX_SAMPLED_CELLS // cells_per_row):
        raise LimitError(f"{n:,} rows exceed the limit of {most:,} for this network; draw them in parts.")
    return n


def log_odds(posteriors: Array, state: int) -> Array:
    with np.errstate(divide="ignore"):
        return np.asarray(
            np.log(posteriors[:, state]) - np.log(np.delete(posteriors, state, axis=1).sum(axis=1))
        )


def odds_shift(after: Array, before: Array) -> Array:
    """A difference of log odds, which is 0 where both are the same infinity."""
    with np.errstate(invalid="ignore"):
        return np.where(after == before, 0.0, after - before)


@dataclass
class QueryEngine:
    """Inference on one set of evidence, for the methods of `BayesianNetwork` that have the same names."""

    model: NetworkDefinition
    memory_limit: float
    do: Evidence = None

    def query(
        self,
        targets: str | Iterable[str] | None,
        evidence: Evidence,
        method: str,
        samples: int,
        random_state: Any,
    ) -> dict[str, dict[Any, float]]:
        check_choice("method", method, METHODS)
        coded, names = self._encode(evidence), self._names(targets)
        nodes = [self.model.node(name) for name in names]
        if method == "sampling":
            found = self._likelihood_weighting(coded, [[node] for node in nodes], samples, random_state)[0]
            posteriors = [posterior.tolist() for posterior in found]
        else:
            posteriors = self._marginals(coded, nodes, method)
        pairs = zip(names, posteriors, strict=True)
        return {name: dict(zip(self.model.variables[name].states, own, strict=True)) for name, own in pairs}

    def joint(
        self, targets: Iterable[str], evidence: Evidence, method: str, samples: int, random_state: Any
    ) -> "pl.DataFrame":
        check_choice("method", method, METHODS)
        coded, names = self._encode(evidence), self._names(targets)
        if not names:
            raise InputError("A joint query needs at least one target.")
        nodes = [self.model.node(name) for name in names]
        variables = [self.model.variables[name] for name in names]
        check_cells("the joint query", math.prod(len(variable.states) for variable in variables))
        if method == "sampling":
            return cell_frame(
                variables, self._likelihood_weighting(coded, [nodes], samples, random_state)[0][0]
            )
        return cell_frame(variables, self._joint(coded, nodes))

    def evidence_probability(
        self, evidence: Evidence, log: bool, method: str, samples: int, random_state: Any
    ) -> float:
        check_choice("method", method, METHODS)
        coded = self._encode(evidence)
        if method == "sampling":
            total = self._likelihood_weighting(coded, [], samples, random_state)[1]
        else:
            total = self._exact(coded, keep_constants=True).answer(coded.codes).log_evidence[0]
        return float(total + coded.log_scale if log else np.exp(total + coded.log_scale))

    def most_probable(self, evidence: Evidence) -> dict[str, Any]:
        coded = self._encode(evidence)
        observed = (coded.codes[:, 0] >= 0).tolist()
        nodes = range(len(self.model.index))
        self._answer(coded, self._exact(coded, targets=nodes, keep_constants=True, task="mpe"))
        found = zip(self.model.parents, coded.codes[:, 0].tolist(), observed, strict=False)
        return {name: self.model.variables[name].states[code] for name, code, seen in found if not seen}

    def explain(self, target: str, evidence: Evidence, state: Any) -> "pl.DataFrame":
        import polars as pl

        coded, node = self._encode(evidence), self.model.node(target := str(target))
        if coded.codes[node, 0] >= 0:
            raise InputError(f"The target {target!r} is itself observed, so nothing else can move it.")
        codes = np.repeat(coded.codes, len(coded.evidence_nodes) + 1, axis=1)
        codes[list(coded.evidence_nodes.values()), range(1, codes.shape[1])] = -1
        posteriors = self._answer(coded._replace(codes=codes), self._exact(coded, kept=[node])).joint
        variable = self.model.variables[target]
        code = int(posteriors[0].argmax()) if state is None else variable.code(state)
        odds, own = log_odds(posteriors, code), posteriors[:, code]
        table = {
            "node": pl.Series(list(coded.evidence_nodes), dtype=pl.String),
            "value": pl.Series([str(coded.given[name]) for name in coded.evidence_nodes], dtype=pl.String),
            "state": variable.decode(np.full(len(coded.evidence_nodes), code)),
            "probability": np.full(len(coded.evidence_nodes), own[0]),
            "without": own[1:],
            "change": own[0] - own[1:],
            "log_odds": odds_shift(odds[:1], odds[1:]),
        }
        return pl.DataFrame(table).sort(pl.col("log_odds").abs(), descending=True, maintain_order=True)

    def sample(self, n: int, random_state: Any, evidence: Evidence) -> "pl.DataFrame":
        import polars as pl

        coded, rng = self._encode(evidence), generator(random_state)
        n = check_sample_size(n, len(self.model.index))
        codes = np.empty((len(coded.codes), n), np.int16)
        for start in range(0, n, BLOCK_ROWS):
            block = np.repeat(coded.codes, min(BLOCK_ROWS, n - start), axis=1)
            if coded.evidence_nodes:
                query = self._exact(coded, keep_constants=True, task="sample")
                self._answer(coded._replace(codes=block), query, rng.random(block.shape))
            forward_sample(coded.network, block, rng, coded.network.order)
            codes[:, start : start + BLOCK_ROWS] = block
        rows = zip(self.model.index, codes, strict=False)  # soft evidence adds nodes
        columns = [self.model.variables[name].decode(own) for name, own in rows]
        # A list is quicker, but Polars would rename a column whose name is empty.
        return pl.DataFrame(
            dict(zip(self.model.index, columns, strict=True)) if "" in self.model.index else columns
        )

    def _names(self, targets: str | Iterable[str] | None) -> list[str]:
        return list(self.model.parents) if targets is None else read_names(targets, "targets")

    def _encode(self, evidence: Evidence) -> CodedEvidence:
        network, given = self.model.packed(), by_node(evidence, "evidence")
        codes, evidence_nodes = [-1] * len(network), {}
        likelihoods, log_scale = {}, 0.0
        for name, value in given.items():
            node = self.model.node(name)
            if type(value) is not str and not isinstance(value, Hashable):
                likelihood = self._likelihood(name, value)
                likelihoods[node], evidence_nodes[name] = likelihood / likelihood.max(), len(codes)
                log_scale += math.log(likelihood.max())
                codes.append(0)
            elif type(value) is str or not is_missing(value):
                codes[node], evidence_nodes[name] = self.model.variables[name].observed_code(value), node
        imposed = self._imposed(evidence_nodes) if self.do is not None else {}
        for node, code in imposed.items():
            codes[node] = code
        network = network.with_likelihoods(likelihoods) if likelihoods else network
        return CodedEvidence(
            network, np.array(codes, np.int16)[:, None].copy(), log_scale, given, evidence_nodes, imposed
        )

    def _imposed(self, observed: Container[str]) -> dict[int, int]:
        """The state that `do` gives to each node."""
        return {
            self.model.node(name): self.model.variable(name).observed_code(value)
            for name, value in read_interventions(self.do, observed).items()
        }

    def _likelihood(self, name: str, value: Any) -> Array:
        try:
            likelihood = state_vector(value, self.model.variables[name])
        except InputError:
            raise
        except (TypeError, ValueError):
            likelihood = np.array([np.nan])
        if not (likelihood.min() >= 0 and 0 < likelihood.max() < np.inf):
            raise InputError(
                f"Soft evidence on {name!r} needs numbers from 0 up, not all 0, but is {value!r}."
            )
        return likelihood

    def _exact(self, coded: CodedEvidence, **options: Any) -> ExactQuery:
        return ExactQuery(
            coded.network, memory_limit=self.memory_limit, intervened=coded.intervened, **options
        )

    def _answer(self, coded: CodedEvidence, query: ExactQuery, uniforms: Array = NO_UNIFORMS) -> QueryResult:
        answer = query.answer(coded.codes, np.ones(coded.codes.shape[1]), uniforms)
        if answer.log_evidence[0] == -np.inf:
            shown = listing((name, coded.given[name]) for name in coded.evidence_nodes)
            raise ImpossibleEvidenceError(f"The evidence is impossible in this network: {shown}.")
        return answer

    def _likelihood_weighting(
        self, coded: CodedEvidence, groups: Sequence[list[int]], samples: int, seed: Any
    ) -> tuple[list[Array], float]:
        return likelihood_weighting(
            coded.network,
            coded.codes[:, 0],
            groups,
            check_int("samples", samples, 1),
            generator(seed),
            coded.intervened,
        )

    def _joint(self, coded: CodedEvidence, nodes: list[int]) -> Array:
        codes = [int(coded.codes[node, 0]) for node in nodes]
        free = [node for node, code in zip(nodes, codes, strict=True) if code < 0]
        found = self._answer(coded, self._exact(coded, kept=free)).joint[0]
        if len(free) == len(nodes):
            return np.asarray(found)
        joint = np.zeros(coded.network.topology.sizes[nodes])
        part = joint[(*(slice(None) if code < 0 else code for code in codes), ...)]
        part[...] = found.reshape(part.shape)
        return joint.ravel()

    def _marginals(self, coded: CodedEvidence, nodes: list[int], method: str) -> list[list[float]]:
        if len(nodes) == 1 or (nodes and method == "elimination"):
            return [self._joint(coded, [node]).tolist() for node in nodes]
        network = coded.network
        together = self._exact(coded, targets=nodes, task="count")
        if method == "auto" and self._elimination_is_cheaper(coded, nodes, 2 * together.work(coded.codes)):
            return self._marginals(coded, nodes, "elimination")
        start, codes = network.state_start, coded.codes[:, 0].tolist()
        sums = np.bincount(network.state_of_cell, self._answer(coded, together).counts).clip(max=1).tolist()
        return [
            sums[start[node] : start[node + 1]]
            if codes[node] < 0
            else [float(state == codes[node]) for state in range(start[node + 1] - start[node])]
            for node in nodes
        ]

    def _elimination_is_cheaper(self, coded: CodedEvidence, nodes: list[int], together: float) -> bool:
        """Whether variable elimination for each node costs less than one junction tree, `together`."""
        apart, targets = float(QUERY_OVERHEAD * len(nodes)), set(nodes)
        for node in reversed(coded.network.order):  # the lowest nodes cost most, and so settle it soonest
            if apart >= together:
                return False
            if node in targets and coded.codes[node, 0] < 0:
                apart += self._exact(coded, kept=[node]).work(coded.codes)
        return apart < together
