"""Run benchmarks and write their tables into docs/performance/AREA.md.

    python -m benchmarks                  everything
    python -m benchmarks hmm online.speed  an area, or one benchmark of it

An area is a module here with a `TITLE` and `BENCHMARKS`, a list of functions that each return a `Result`.
"""

import argparse
import importlib
import os
import platform
import re
import time
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from benchmarks.workspace import ROOT, drop_stale_kernels

AREAS = [
    "landmarks",
    "logs",
    "supervised",
    "feedback",
    "search",
    "watch",
    "report",
    "cluster",
    "hmm",
    "bayesnet",
    "online",
    "prototypes",
]
PAGES = ROOT / "docs" / "performance"
PACKAGES = (
    "numba numpy polars pandas scikit-learn hmmlearn pyagrum pgmpy pybnesian vowpalwabbit river "
    "faiss-cpu imbalanced-learn lightgbm statsmodels prophet"
)
BLOCK = re.compile(r"<!-- ([\w.]+) -->\n(.*?)<!-- end -->", re.DOTALL)


def machine() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    versions = []
    for name in PACKAGES.split():
        try:
            versions.append(f"{name} {version(name)}")
        except PackageNotFoundError:
            continue
    processor = found[1] if found else platform.processor()
    return f"{processor}, {os.cpu_count()} cores, Python {platform.python_version()}; {', '.join(versions)}."


def write_page(area: str, fresh: dict[str, str], measured_on: str) -> None:
    """Replace the tables that were run and keep the others."""
    page, module = PAGES / f"{area}.md", importlib.import_module(f"benchmarks.{area}")
    tables = (dict(BLOCK.findall(page.read_text())) if page.exists() else {}) | fresh
    keys = [f"{area}.{benchmark.__name__}" for benchmark in module.BENCHMARKS]
    parts = [
        f"# Performance: {module.TITLE}\n",
        f"`python -m benchmarks {area}` writes this page. [Performance](../performance.md) has the headlines."
        " A ratio is the peer's time over logmark's, so one below 1 is a loss.\n",
        f"Measured on {measured_on}\n",
        *(f"<!-- {key} -->\n{tables[key]}<!-- end -->\n" for key in keys if key in tables),
    ]
    page.write_text("\n".join(parts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=AREAS)
    parser.add_argument("--dry", action="store_true", help="print the tables and leave the pages alone")
    options = parser.parse_args()
    drop_stale_kernels()
    for name in options.names:
        area, _, only = name.partition(".")
        known = {each.__name__: each for each in importlib.import_module(f"benchmarks.{area}").BENCHMARKS}
        for key in [only] if only else known:
            start = time.perf_counter()
            table = known[key]().markdown()
            print(f"{table}({area}.{key} took {time.perf_counter() - start:.0f} s)\n", flush=True)
            if not options.dry:
                write_page(area, {f"{area}.{key}": table}, machine())


if __name__ == "__main__":
    main()
