"""The speed of clustering, search and similar moments."""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import logmark
from benchmarks.harness import Result, run_process, timed
from benchmarks.workspace import ROOT
from logmark.landmarks.search.index import write_episodes
from logmark.landmarks.similarity.clustering import cluster_moments

TITLE = "Searching"


def _repeated(findings, size):
    """Findings with many more moments: the given ones again and again, each time a little changed."""
    rng, moments = np.random.default_rng(0), []
    for rank in range(1, size + 1):
        moment = findings.moments[(rank - 1) * len(findings.moments) // size]
        noisy = np.array(list(moment.signature.values())) + rng.normal(size=len(moment.signature))
        moments.append(
            replace(moment, rank=rank, signature=dict(zip(moment.signature, noisy.tolist(), strict=True)))
        )
    return replace(findings, moments=moments, count=size // 4)


def speed():
    airports, rows = logmark.find(ROOT / "examples" / "airports.csv.gz"), []
    for size in (200, 10_000, 100_000):
        findings = _repeated(airports, size)
        grouping, kinds = timed(lambda findings=findings: cluster_moments(findings.moments, findings.count))
        with tempfile.TemporaryDirectory() as folder:
            write_episodes(replace(findings, kinds=kinds), Path(folder) / "episodes.parquet")
            commands = (["search", folder, "friday evening windy"], ["similar", folder, 1])
            runs = [
                min(run_process([sys.executable, "-m", "logmark", *words]) for _ in range(2))
                for words in commands
            ]
        rows.append([size, grouping, *runs[0], *runs[1]])
    return Result(
        "Kinds, search and similar moments",
        "The airport log's episodes, repeated with noise. Commands are timed as whole processes.",
        ["episodes", "kinds and neighbours (s)", "search (s)", "MB", "similar (s)", "MB"],
        rows,
    )


BENCHMARKS = [speed]
