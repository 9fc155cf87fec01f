"""Where tests and benchmarks find things, and keeping compiled kernels fresh."""

import os
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
DATA = Path(os.environ.get("LOGMARK_DATA", ROOT.parent / "shared" / "data"))
KERNEL_PARTS = re.compile(r"_core\.jit|numba")


def drop_stale_kernels() -> None:
    """Numba notices an edit to a kernel's own file, but not to a kernel that it calls in another."""
    source = ROOT / "src" / "logmark"
    shared = [
        path
        for path in (source / "_core").rglob("*.py")
        if "numba" in (t := path.read_text()) or "@kernel" in t
    ]
    for package in source.iterdir():
        files = [path for path in package.rglob("*.py") if KERNEL_PARTS.search(path.read_text())]
        edited = max((path.stat().st_mtime for path in files + shared), default=0)
        for index in package.rglob("*.nbi"):
            if index.stat().st_mtime < edited:
                index.unlink(missing_ok=True)
