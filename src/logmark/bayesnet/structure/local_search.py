"""Algorithm B, hill climbing, tabu search and ant colony search, over one memory of scored families."""

import time
from collections.abc import Callable

import numpy as np

from logmark._core.arrays import Array
from logmark._core.parallel import check_halt
from logmark.bayesnet.structure import operators as moves
from logmark.bayesnet.structure.constraints import Constraints
from logmark.bayesnet.structure.operators import DONE, STALE, Ant, Graph, Memo
from logmark.bayesnet.structure.delta_scores import Scorer

MEMO_BYTES = 1 << 28
TABU_TENURE = 20
TABU_PATIENCE = 100
# The settings of de Campos, Fernandez-Luna, Gamez and Puerta (2002).
GREED = 0.8
EVAPORATION = 0.4
CLIMB_EVERY = 10


class OutOfTime(Exception):
    """The time limit has passed; the best graph so far stands."""


class Search:
    """A current graph, and the best one seen."""

    def __init__(
        self, scorer: Scorer, constraints: Constraints, deadline: float, start: Array | None = None
    ) -> None:
        self.scorer, self.constraints, self.deadline = scorer, constraints, deadline
        self.nodes = nodes = len(scorer.sizes)
        tokens = np.random.default_rng(0).integers(1 << 62, size=(nodes, nodes))
        self.graph = Graph(
            arcs=np.zeros((nodes, nodes), np.uint8),
            parents=np.zeros((nodes, nodes), np.int64),
            degree=np.zeros(nodes, np.int64),
            tokens=tokens,
            keys=tokens.diagonal().copy(),
            status=np.full(nodes, STALE),
            gains=np.zeros((nodes, nodes)),
            queue=np.zeros(nodes + 1, np.int64),
            queued=np.zeros(nodes, np.uint8),
        )
        capacity = min(1 << 17, 1 << (MEMO_BYTES // (8 * nodes)).bit_length() - 1, 1 << 2 * nodes)
        self.memo = Memo(
            np.empty(2 * capacity, np.int64), np.full(2 * capacity, -1, np.int32), np.empty((capacity, nodes))
        )
        self.remembered = 0
        # Equivalent graphs differ by rounding, which grows with the rows.
        self.tolerance = 1e-9 + 1e-12 * scorer.data.codes.shape[1]
        self.best, self.best_score = constraints.required.copy(), -np.inf
        self.started_elsewhere = start is not None
        moves.move_to(self.graph, self.best if start is None else start)

    def run(
        self, method: str, ants: int, rounds: int, rng: np.random.Generator, tick: Callable[[], None]
    ) -> Array:
        """The best arcs found, as a matrix [child, parent]. `tick` is called after each round of ants."""
        try:
            if method == "b":
                self.build(self._ant(0), greed=1.0)
            else:
                self.climb()
            if self.started_elsewhere:  # never end below plain hill climbing
                moves.move_to(self.graph, self.constraints.required)
                self.climb()
            if method == "aco":
                self.colony(ants, rounds, rng, tick)
                self.tabu(min(rounds, TABU_PATIENCE))
            elif method == "tabu":
                self.tabu(TABU_PATIENCE)
        except OutOfTime:
            # Until a first search ends, every move was a gain.
            if self.best_score == -np.inf:
                return self.graph.arcs
        return self.best

    def _check_time(self) -> None:
        check_halt()
        if time.monotonic() > self.deadline:
            raise OutOfTime

    def _score_family(self, child: int) -> None:
        self._check_time()
        graph, memo = self.graph, self.memo
        parents = graph.parents[child, : graph.degree[child]].tolist()
        gains = self.scorer.gains(
            child, parents, self.constraints.candidates(child, graph.arcs[child], parents)
        )
        for parent in self.constraints.required_parents[child]:
            gains[parent] = -np.inf
        if self.remembered == len(memo.rows):
            memo.places[:] = -1
            self.remembered = 0
        slot = moves.probe(memo.keys, memo.places, graph.keys[child])
        memo.keys[slot], memo.places[slot] = graph.keys[child], self.remembered
        memo.rows[self.remembered] = gains
        self.remembered += 1

    def _refresh(self) -> None:
        self._check_time()
        while (child := moves.refresh(self.graph, self.memo)) != DONE:
            self._score_family(child)

    def _keep_if_best(self) -> bool:
        score = self.graph.gains.trace()
        better = bool(score > self.best_score + self.tolerance)
        if better:
            self.best, self.best_score = self.graph.arcs.copy(), score
        return better

    def _ant(self, seed: int) -> Ant:
        square, nodes = self.graph.gains.shape, self.nodes
        return Ant(
            np.ones(square), np.zeros(square), np.zeros(nodes), np.zeros(nodes), np.array([seed], np.uint64)
        )

    def build(self, ant: Ant, greed: float) -> None:
        self._check_time()
        moves.move_to(self.graph, self.constraints.required)
        while (child := moves.build(self.graph, self.memo, ant, greed, EVAPORATION, self.tolerance)) != DONE:
            self._score_family(child)
        self._keep_if_best()

    def climb(self) -> None:
        unbanned = np.zeros(self.graph.arcs.shape, np.int64)
        self._refresh()
        while moves.climb_step(self.graph, unbanned, 0, self.tolerance, self.tolerance):
            self._refresh()
        self._keep_if_best()

    def tabu(self, patience: int) -> None:
        """Walk on from the best graph, downhill too, leaving each changed pair alone for a while."""
        moves.move_to(self.graph, self.best)
        self._refresh()
        banned_until = np.zeros(self.graph.arcs.shape, np.int64)
        tenure = min(TABU_TENURE, self.nodes)
        step = improved = 0
        while step - improved < patience:
            if not moves.climb_step(self.graph, banned_until, step, -np.inf, self.tolerance):
                break
            step += 1
            child, parent = self.graph.queue[:2]
            banned_until[child, parent] = banned_until[parent, child] = step + tenure
            self._refresh()
            if self._keep_if_best():
                improved = step
        moves.move_to(self.graph, self.best)
        self.climb()

    def colony(self, ants: int, rounds: int, rng: np.random.Generator, tick: Callable[[], None]) -> None:
        """Pheromone is held in units of its starting level, 1 / (nodes * |first score|)."""
        ant = self._ant(int(rng.integers(1 << 62)))
        unit = self.nodes * abs(self.best_score)
        for turn in range(1, rounds + 1):
            for _ in range(ants):
                self.build(ant, GREED)
                if turn % CLIMB_EVERY == 0 or turn == rounds:
                    self.climb()
            trail = self.best > 0
            level = unit / max(abs(self.best_score), self.tolerance)
            ant.pheromone[trail] += EVAPORATION * (level - ant.pheromone[trail])
            tick()
