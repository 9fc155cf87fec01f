"""The lattice of one block of steps under an `ExtendedChain`."""

from typing import Any

import numpy as np

from logmark._core.arrays import Array
from logmark.hmm.extended_chain import ExtendedChain
from logmark.hmm.inference import edge_recursions
from logmark.hmm.inference.lattice import Lattice, take_workspace
from logmark.hmm.probabilities import logarithm

_NOTHING = np.empty((0, 0))


class EdgeLattice(Lattice):
    """A finished forward pass over substates, with the methods of `Lattice`.

    Without `looks_back` it only filters. A minimum stay makes some beliefs tiny, so it needs logarithms.
    """

    chain: ExtendedChain

    def __init__(
        self,
        chain: ExtendedChain,
        log_start: Array,
        log_emissions: Array,
        bounds: Array,
        max_product: bool,
        covariates: Array | None,
        looks_back: bool = True,
    ) -> None:
        self.chain, self.bounds, self.max_product = chain, bounds, max_product
        self._table, self._design = chain.table(covariates)
        steps, edges = len(log_emissions), chain.edges
        self._workspace = take_workspace(steps * (chain.substates + edges))
        self.beliefs = self._workspace[: steps * chain.substates].reshape(steps, -1)
        self.shares = self._workspace[self.beliefs.size : self.beliefs.size + steps * edges].reshape(
            steps, -1
        )
        self.log_scales = np.empty(steps)
        self.is_scaled = self._design is not None and chain.min_stay == 1 and not max_product
        if self.is_scaled:
            edge_recursions.shift_rows(log_emissions, self.beliefs, self.log_scales)
            with np.errstate(under="ignore"):
                start, shares = np.exp(log_start), self.shares if looks_back else _NOTHING
                np.exp(self.beliefs, out=self.beliefs)
            self.is_scaled = edge_recursions.scaled_forward(
                start, self._table, bounds, self.beliefs, shares, self.log_scales
            )
        if not self.is_scaled:
            results = self.beliefs, self.shares, self.log_scales
            edge_recursions.log_forward(
                log_start, logarithm(self._table), log_emissions, bounds, *results, not max_product
            )

    def filtered(self, low: int, out: Array) -> None:
        rows = self.beliefs[low : low + len(out)]
        if not self.is_scaled:  # the largest in a row is near zero, and NumPy is slow on underflow
            rows = np.exp(np.maximum(rows, -700)) * (rows > -700)
        rows = self.chain.merged(rows)
        np.divide(rows, np.einsum("ij->i", rows)[:, None], out=out)

    def smoothed(
        self, ending: Array | None, counted: tuple[int, int] | None, weights: Array | None = None
    ) -> tuple[Array, Any]:
        posteriors, last = np.empty(self.beliefs.shape), self.bounds[1:] - 1
        posteriors[last] = self.probabilities(last) if ending is None else ending
        if weights is not None:
            posteriors[last] *= weights[:, None]
        steps = len(posteriors) if self._design is None else self._design.shape[1]
        flows = _NOTHING if counted is None else np.zeros((len(self._table), steps))
        edge_recursions.backward(self.chain.states, self.bounds, self.shares, posteriors, flows)
        if counted is None:
            return posteriors, None
        flows[:, : counted[0] + 1] = flows[:, counted[1] + 1 :] = 0
        return posteriors, self.chain.moves(flows, self._table, self._design)

    def best_path(self, ending: int | None) -> Array:
        ends = self.beliefs[self.bounds[1:] - 1].argmax(axis=1)[:, None] if ending is None else ending
        return self._traced(ends, np.zeros((len(self.beliefs), 1)))[:, 0]

    def sampled_paths(self, ending: Array | None, count: int, rng: np.random.Generator) -> Array:
        """(steps, paths). `ending` is each one's last substate, if the sequence goes on."""
        if ending is None:
            limits = self.probabilities(self.bounds[1:] - 1).cumsum(axis=1)
            draws = rng.random((len(limits), count, 1)) * limits[:, None, -1:]
            ending = (limits[:, None, :-1] <= draws).sum(axis=2)
        return self._traced(ending, rng.random((len(self.beliefs), count)))

    def _traced(self, ends: Any, uniforms: Array) -> Array:
        paths, chain = np.empty(uniforms.shape, np.int64), self.chain
        paths[self.bounds[1:] - 1] = ends
        edge_recursions.trace(chain.states, chain.min_stay, self.bounds, self.shares, uniforms, paths)
        return paths
