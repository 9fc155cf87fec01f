"""Algorithm B, hill climbing, tabu search and ant colony optimisation, over one cache of family scores."""

import time
from collections.abc import Callable
from typing import Protocol

import numpy as np

from logmark._core.arrays import Array
from logmark._core.parallel import check_halt
from logmark.bayesnet.structure import operators
from logmark.bayesnet.structure.constraints import Constraints
from logmark.bayesnet.structure.operators import DONE, STALE, Ant, ScoreCache, SearchGraph

CACHE_BYTES = 1 << 28
TABU_TENURE = 20
TABU_PATIENCE = 100
# The settings of de Campos, Fernandez-Luna, Gamez and Puerta (2002).
EXPLOITATION = 0.8  # q0: how often an ant takes the best arc instead of drawing one
EVAPORATION = 0.4
CLIMB_EVERY = 10


class Scorer(Protocol):
    """All that a search knows of the data."""

    nodes: int
    tolerance: float  # a smaller gain is rounding

    def gains(self, child: int, parents: list[int], candidates: Array) -> Array:
        """[node]: the gain from adding a candidate or removing a parent, and else -inf.

        The child's own place holds the family's score.
        """


class OutOfTime(Exception):
    """The time limit has passed; the best graph so far stands."""


class StructureSearch:
    """A score-based search: its current graph, and the best one seen."""

    def __init__(
        self, scorer: Scorer, constraints: Constraints, deadline: float, start: Array | None = None
    ) -> None:
        self.scorer, self.constraints, self.deadline = scorer, constraints, deadline
        self.nodes = nodes = scorer.nodes
        zobrist = np.random.default_rng(0).integers(1 << 62, size=(nodes, nodes))
        self.graph = SearchGraph(
            arcs=np.zeros((nodes, nodes), np.uint8),
            parents=np.zeros((nodes, nodes), np.int64),
            degree=np.zeros(nodes, np.int64),
            zobrist=zobrist,
            keys=zobrist.diagonal().copy(),
            status=np.full(nodes, STALE),
            gains=np.zeros((nodes, nodes)),
            queue=np.zeros(nodes + 1, np.int64),
            queued=np.zeros(nodes, np.uint8),
        )
        capacity = min(1 << 17, 1 << (CACHE_BYTES // (8 * nodes)).bit_length() - 1, 1 << 2 * nodes)
        self.score_cache = ScoreCache(
            np.empty(2 * capacity, np.int64), np.full(2 * capacity, -1, np.int32), np.empty((capacity, nodes))
        )
        self.cached = 0
        self.tolerance = scorer.tolerance
        self.best, self.best_score = constraints.required.copy(), -np.inf
        self.warm_started = start is not None
        operators.move_to(self.graph, self.best if start is None else start)

    def run(
        self, method: str, ants: int, rounds: int, rng: np.random.Generator, tick: Callable[[], None]
    ) -> Array:
        """The best arcs found, as a matrix [child, parent]. `tick` is called after each round of ants."""
        try:
            if method == "b":
                self.construct(self._ant(0), exploitation=1.0)
            else:
                self.hill_climb()
            if self.warm_started:  # never end below plain hill climbing
                operators.move_to(self.graph, self.constraints.required)
                self.hill_climb()
            if method == "aco":
                self.ant_colony(ants, rounds, rng, tick)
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
        graph, score_cache = self.graph, self.score_cache
        parents = graph.parents[child, : graph.degree[child]].tolist()
        gains = self.scorer.gains(
            child, parents, self.constraints.candidates(child, graph.arcs[child], parents)
        )
        for parent in self.constraints.required_parents[child]:
            gains[parent] = -np.inf
        if self.cached == len(score_cache.rows):
            score_cache.places[:] = -1
            self.cached = 0
        slot = operators.probe(score_cache.keys, score_cache.places, graph.keys[child])
        score_cache.keys[slot], score_cache.places[slot] = graph.keys[child], self.cached
        score_cache.rows[self.cached] = gains
        self.cached += 1

    def _refresh(self) -> None:
        self._check_time()
        while (child := operators.refresh(self.graph, self.score_cache)) != DONE:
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

    def construct(self, ant: Ant, exploitation: float) -> None:
        self._check_time()
        operators.move_to(self.graph, self.constraints.required)
        while (
            child := operators.construct(
                self.graph, self.score_cache, ant, exploitation, EVAPORATION, self.tolerance
            )
        ) != DONE:
            self._score_family(child)
        self._keep_if_best()

    def hill_climb(self) -> None:
        unbanned = np.zeros(self.graph.arcs.shape, np.int64)
        self._refresh()
        steps, reached = 0, -np.inf
        while operators.climb_step(self.graph, unbanned, 0, self.tolerance, self.tolerance) != (DONE, DONE):
            self._refresh()
            if (steps := steps + 1) % self.nodes == 0:
                before, reached = reached, self.graph.gains.trace()
                if reached <= before:  # gains that are only rounding can lead in a circle
                    break
        self._keep_if_best()

    def tabu(self, patience: int) -> None:
        """Tabu search from the best graph: take the best move, even a loss, and ban its pair for a while."""
        operators.move_to(self.graph, self.best)
        self._refresh()
        banned_until = np.zeros(self.graph.arcs.shape, np.int64)
        tenure = min(TABU_TENURE, self.nodes)
        step = improved = 0
        while step - improved < patience:
            child, parent = operators.climb_step(self.graph, banned_until, step, -np.inf, self.tolerance)
            if child == DONE:
                break
            step += 1
            banned_until[child, parent] = banned_until[parent, child] = step + tenure
            self._refresh()
            if self._keep_if_best():
                improved = step
        operators.move_to(self.graph, self.best)
        self.hill_climb()

    def ant_colony(self, ants: int, rounds: int, rng: np.random.Generator, tick: Callable[[], None]) -> None:
        """Ant colony system (ACO-B): ants construct graphs, and the best graph's arcs gain pheromone.

        Pheromone is held in units of its starting level, 1 / (nodes * |first score|).
        """
        ant = self._ant(int(rng.integers(1 << 62)))
        unit = self.nodes * abs(self.best_score)
        for turn in range(1, rounds + 1):
            for _ in range(ants):
                self.construct(ant, EXPLOITATION)
                if turn % CLIMB_EVERY == 0 or turn == rounds:
                    self.hill_climb()
            trail = self.best > 0
            level = unit / max(abs(self.best_score), self.tolerance)
            ant.pheromone[trail] += EVAPORATION * (level - ant.pheromone[trail])
            tick()
