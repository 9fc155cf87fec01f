"""Learning and scoring structures from a frame."""

import math
import time
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from logmark._core.arrays import Array
from logmark._core.errors import InputError, LimitError, listing
from logmark._core.frames.columns import Table, as_table
from logmark._core.parallel import map_ordered
from logmark._core.progress import Progress, tracking
from logmark._core.validation import check_choice, check_float, check_int, generator
from logmark.bayesnet.cpt import count_family
from logmark.bayesnet.dag import Arc, compelled_arcs, parents_of, read_arcs, topological_order
from logmark.bayesnet.data.encoding import DEFAULT_BINS, Bins, discover_all
from logmark.bayesnet.structure.cases import Cases, DiscreteCases, case_weights
from logmark.bayesnet.structure.constraints import Constraints
from logmark.bayesnet.structure.counting import drop_unseen_states
from logmark.bayesnet.structure.family_scores import table_score
from logmark.bayesnet.structure.local_search import StructureSearch
from logmark.bayesnet.structure.scores import FamilyScore, make_score

if TYPE_CHECKING:
    import polars as pl

METHODS = ("aco", "b", "hill_climb", "tabu")
MAX_COLUMNS = 2000
# With over twice this many rows, the ants work on a sample, and tabu search finishes on all rows.
COLONY_ROWS = 100_000
# With missing cells: turns of structural EM, and the rounds of ants in each.
STRUCTURAL_EM_ROUNDS = 10
DRAFT_ROUNDS = 5


@dataclass(frozen=True, kw_only=True)
class StructureLearner:
    """The settings of a search; `learn_structure` describes them."""

    method: str = "aco"
    score: str = "bic"
    required: Iterable[Arc] = ()
    forbidden: Iterable[Arc] = ()
    tiers: Iterable[Iterable[str]] = ()
    max_parents: int | None = None
    time_limit: float | None = None
    equivalent_sample_size: float = 1.0
    ants: int = 10
    rounds: int = 100
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        check_int("ants", self.ants, 1)
        check_int("rounds", self.rounds, 1)
        if self.time_limit is not None:
            check_float("time_limit", self.time_limit, 0, ends="(]")
        for name in "required", "forbidden", "tiers":
            given = getattr(self, name)
            object.__setattr__(self, name, [] if given is None else list(given))

    def _score_for(self, total_weight: float) -> FamilyScore:
        return make_score(self.score, total_weight, self.equivalent_sample_size)

    def learn(
        self,
        names: Sequence[str],
        codes: Array,
        sizes: list[int],
        rng: np.random.Generator,
        progress: Progress = False,
        weights: Array | None = None,
    ) -> list[Arc]:
        """The arcs for codes[node, row], which are overwritten."""
        if self.time_limit:
            _compile_kernels(self.score, weights is not None)
        return self.search(names, DiscreteCases(codes, sizes, weights, rng), rng, progress)

    def search(
        self, names: Sequence[str], cases: Cases, rng: np.random.Generator, progress: Progress = False
    ) -> list[Arc]:
        """The arcs for any kind of cases, by structural EM if they are incomplete."""
        if len(names) > MAX_COLUMNS:
            raise LimitError(f"The data has {len(names):,} columns; search takes up to {MAX_COLUMNS:,}.")
        allowance = self.time_limit or math.inf
        deadline = time.monotonic() + allowance
        constraints = Constraints(
            names, cases.sizes, self.required, self.forbidden, self.tiers, self.max_parents
        )

        def run(rounds: int, tick: Callable[[], None] = lambda: None) -> Array:
            method, start = self.method, None
            if method == "aco" and cases.rows > 2 * COLONY_ROWS:
                sample = np.sort(rng.choice(cases.rows, COLONY_ROWS, replace=False))
                colony = StructureSearch(
                    cases.scorer(self._score_for, sample, self.n_jobs), constraints, deadline
                )
                method, start = "tabu", colony.run(method, self.ants, rounds, rng, tick)
            scorer = cases.scorer(self._score_for, None, self.n_jobs)
            return StructureSearch(scorer, constraints, deadline, start).run(
                method, self.ants, rounds, rng, tick
            )

        turns = STRUCTURAL_EM_ROUNDS if cases.incomplete else 0
        total = (self.rounds if self.method == "aco" else 0) + turns + 1
        with tracking(progress, "Learning the structure", total) as report:
            done = count(1)
            for _ in range(turns):
                if deadline - time.monotonic() < allowance / 2:
                    break
                cases.impute(run(min(self.rounds, DRAFT_ROUNDS)), self._score_for(cases.total_weight))
                report(next(done))
            arcs = run(self.rounds, lambda: report(next(done)))
            report(total)
        return [(names[parent], names[child]) for child, parent in np.argwhere(arcs).tolist()]


@cache
def _compile_kernels(score: str, weighted: bool) -> None:
    """A tiny search that takes every path, so that a first run's time limit is not spent on compiling."""
    codes = np.array([range(-1, 39), [0, 1] * 20], np.int16)
    learner, weights = StructureLearner(score=score, ants=1, rounds=1), np.ones(40) if weighted else None
    learner.learn(["a", "b"], codes, [39, 2], np.random.default_rng(0), weights=weights)


def _coded(table: Table, bins: Bins) -> tuple[Array, list[int]]:
    variables, codes = discover_all(table, bins)
    return codes, [len(variable.states) for variable in variables]


def learn_structure(
    frame: Any,
    method: str = "aco",
    score: str = "bic",
    random_state: Any = None,
    *,
    sample_weight: Any = None,
    required: Iterable[Arc] = (),
    forbidden: Iterable[Arc] = (),
    tiers: Iterable[Iterable[str]] = (),
    max_parents: int | None = None,
    time_limit: float | None = None,
    bins: Bins = DEFAULT_BINS,
    equivalent_sample_size: float = 1.0,
    ants: int = 10,
    rounds: int = 100,
    n_jobs: int | None = None,
    progress: Progress = False,
) -> list[Arc]:
    """Find the (parent, child) arcs that best explain a frame. Missing cells are handled by structural EM.

    method: "aco" (ant colony search) finds the best networks; "hill_climb" is far quicker; "tabu" lies
        between; "b" (Buntine's algorithm B) only ever adds arcs.
    score: "bic", "k2", "bdeu" (with `equivalent_sample_size`) or "aic".
    sample_weight: how many cases each row stands for.
    required, forbidden: arcs that must or must not appear.
    tiers: lists of columns, earliest first. No arc points to an earlier tier; other columns are free.
    time_limit: seconds of search, after which the best network so far is returned.
    bins: for numeric columns, as in `BayesianNetwork`.
    ants, rounds: the size of the colony, and how often it runs.
    """
    learner = StructureLearner(
        method=method,
        score=score,
        required=required,
        forbidden=forbidden,
        tiers=tiers,
        max_parents=max_parents,
        time_limit=time_limit,
        equivalent_sample_size=equivalent_sample_size,
        ants=ants,
        rounds=rounds,
        n_jobs=n_jobs,
    )
    table = as_table(frame)
    codes, sizes = _coded(table, bins)
    weights = case_weights(sample_weight, len(table))
    return learner.learn(table.names, codes, sizes, generator(random_state), progress, weights)


def structure_score(
    frame: Any,
    arcs: Iterable[Arc],
    score: str = "k2",
    *,
    sample_weight: Any = None,
    bins: Bins = DEFAULT_BINS,
    equivalent_sample_size: float = 1.0,
) -> float:
    """The score of a structure over all the frame's columns, as a natural logarithm; higher is better.

    A family with missing cells is scored on the rows where it is complete, and scaled up to all rows.
    """
    table = as_table(frame)
    parents = parents_of(read_arcs(arcs), table.names)
    topological_order(parents)
    if len(parents) > len(table.columns):
        Table(table.columns, named=True).aligned(list(parents))  # names the absent columns
    codes, sizes = _coded(table, bins)
    if (weights := case_weights(sample_weight, len(table))) is not None:
        codes, weights = codes.compress(weights > 0, axis=1), weights[weights > 0]
    seen, cases = drop_unseen_states(codes, sizes), len(table) if weights is None else weights.sum()
    index = {name: place for place, name in enumerate(parents)}
    total = 0.0
    for child, own in parents.items():
        counts = count_family(child, codes, seen, [index[name] for name in (*own, child)], weights)
        counts = counts.astype(np.int64) if weights is None else counts
        rows, states = float(counts.sum()), counts.shape[-1]
        if not rows and states > 1:
            raise InputError(f"{child!r} cannot be scored: no row has it and its parents, {listing(own)}.")
        rule = make_score(score, rows, equivalent_sample_size)
        family = table_score(counts.ravel(), counts.size // states, states, rule)
        total += family * (cases / (rows or 1))
    return total


def arc_strength(
    frame: Any,
    resamples: int = 100,
    *,
    method: str = "hill_climb",
    sample_weight: Any = None,
    random_state: Any = None,
    bins: Bins = DEFAULT_BINS,
    n_jobs: int | None = None,
    progress: Progress = False,
    **options: Any,
) -> "pl.DataFrame":
    """How far to trust each arc: learn from bootstrap resamples, with the options of `learn_structure`.

    There is a row per pair of nodes, strongest first. `strength` is the share of networks that join the pair,
    and `direction` the share of those that point from parent to child. An arc that could point either way
    counts half for each. With `sample_weight`, the cases that the rows stand for are resampled.
    """
    import polars as pl

    check_int("resamples", resamples, 1)
    learner = StructureLearner(method=method, **options)
    table = as_table(frame)
    codes, sizes = _coded(table, bins)
    weights = case_weights(sample_weight, len(table))

    def learn(rng: np.random.Generator) -> list[Arc]:
        # Columns are shuffled too, so that ties favour no direction.
        order = rng.permutation(len(sizes)).tolist()
        if weights is None:
            resample, drawn = codes[order].take(rng.integers(len(table), size=len(table)), axis=1), None
        else:
            resample = codes[order]
            drawn = rng.multinomial(max(round(weights.sum()), 1), weights / weights.sum()).astype(float)
        names = [table.columns[i].name for i in order]
        return learner.learn(names, resample, [sizes[i] for i in order], rng, weights=drawn)

    halves: Counter[Arc] = Counter()
    known = bool(learner.required or learner.forbidden or learner.tiers)
    with tracking(progress, "Resampling", resamples) as report:
        for done, arcs in enumerate(map_ordered(learn, generator(random_state).spawn(resamples), n_jobs), 1):
            directed = set(arcs) if known else compelled_arcs(arcs)
            halves.update([*arcs, *(arc if arc in directed else (arc[1], arc[0]) for arc in arcs)])
            report(done)
    rows = [
        (parent, child, (ahead + back) / (2 * resamples), ahead / (ahead + back))
        for (parent, child), ahead in halves.items()
        if (ahead, child) > (back := halves[child, parent], parent)
    ]
    schema = {"parent": pl.String, "child": pl.String, "strength": pl.Float64, "direction": pl.Float64}
    return pl.DataFrame(sorted(rows, key=lambda row: (-row[2], row[:2])), schema, orient="row")
