"""The local server of `logmark view`: the page, its ranking as verdicts change it, and nothing else."""

import asyncio
import gc
import json
import secrets
import signal
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from threading import Lock
from typing import Any, Protocol, Self

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from logmark._core.errors import InputError, LogmarkError
from logmark.landmarks.feedback.verdicts import CHOICES, Verdict, VerdictRows, tidy_name
from logmark.landmarks.results import Findings
from logmark.report.page import render
from logmark.report.ranking import build_ranking

HOST = "127.0.0.1"
MOST_BODY = 10_000  # bytes of one verdict
YEARS = range(-62_135_596_800_000, 253_402_300_800_000)  # 1 to 9999, in milliseconds
# The folder's other files are rewritten after a pause in the verdicts. That slows any verdict that comes
# meanwhile, so a large run waits longer.
QUIET, QUIET_PER_EPISODE = 1.0, 0.002  # seconds
HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Run(Protocol):
    """Findings that can be taught: see `logmark.workflow.open_folder.OpenFolder`."""

    def current(self) -> Findings: ...
    def judge(self, said: VerdictRows) -> Findings: ...
    def export(self) -> None: ...


class Viewer:
    """Serves one run on the loopback address, to requests that carry its key."""

    def __init__(self, run: Run, port: int, warn: Callable[[str], None]) -> None:
        self.run, self.warn, self.key = run, warn, secrets.token_urlsafe(24)
        try:
            self.socket = socket.create_server((HOST, port))
        except OSError as error:
            raise InputError(f"Cannot listen on port {port}: leave out --port, or choose another.") from error
        self.port = self.socket.getsockname()[1]
        self.address = f"http://{HOST}:{self.port}/?key={self.key}"
        self._sent: Findings | None = None
        self._pause = QUIET + QUIET_PER_EPISODE * len(run.current().moments)
        self._revision, self._turn, self._judged = 0, Lock(), asyncio.Event()
        routes = [Route("/", self._page), Route("/ranking", self._ranking)]
        self._app = Starlette(
            routes=[*routes, Route("/verdict", self._verdict, methods=["POST"])],
            exception_handlers={LogmarkError: _refusal, OSError: _refusal},
            lifespan=self._exporting,
        )
        self._app.router.redirect_slashes = False
        config = uvicorn.Config(
            self, interface="asgi3", ws="none", proxy_headers=False, access_log=False, log_level="error"
        )
        self.server = uvicorn.Server(config)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()

    def serve(self) -> None:
        """Until Ctrl-C or SIGTERM, or until `server.should_exit` is set."""
        with suppress(ValueError, AttributeError):  # only the main thread has signals, and Windows not this
            signal.signal(signal.SIGHUP, lambda *_: setattr(self.server, "should_exit", True))
        gc.freeze()  # or each verdict would set off a search of all the run's objects for cycles
        with suppress(KeyboardInterrupt):
            self.server.run([self.socket])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        allowed = scope["type"] != "http" or self._allows(Request(scope))
        await (self._app if allowed else Response(status_code=403))(scope, receive, send)

    def _allows(self, request: Request) -> bool:
        """Another site's page has another Origin, or with DNS rebinding another Host, and never the key."""
        host, key = request.headers.get("host", ""), request.query_params.get("key", "")
        return (
            host in (f"{HOST}:{self.port}", f"localhost:{self.port}")
            and request.headers.get("origin", f"http://{host}") == f"http://{host}"
            and secrets.compare_digest(key.encode(errors="replace"), self.key.encode())
        )

    def _latest(self, said: VerdictRows | None = None) -> tuple[Findings, int]:
        """The findings, and a number that grows whenever they change."""
        with self._turn:
            findings = self.run.judge(said) if said else self.run.current()
            if findings is not self._sent:
                self._sent, self._revision = findings, self._revision + 1
            return findings, self._revision

    def _page(self, _: Request) -> Response:
        findings, revision = self._latest()
        return HTMLResponse(render(findings, revision=revision), headers=HEADERS)

    def _ranking(self, request: Request) -> Response:
        findings, revision = self._latest()
        if request.query_params.get("known") == str(revision):
            return Response(status_code=204, headers=HEADERS)
        return _answer(findings, revision)

    async def _verdict(self, request: Request) -> Response:
        body = b""
        async for part in request.stream():
            if len(body := body + part) > MOST_BODY:
                raise InputError("That is too long for a verdict.")
        answer = await run_in_threadpool(lambda: _answer(*self._latest(_read_verdict(body))))
        self._judged.set()
        return answer

    @asynccontextmanager
    async def _exporting(self, _: Starlette) -> AsyncIterator[None]:
        """Export at the start, since a killed viewer may not have, after each pause, and at the end."""

        async def export() -> None:
            try:
                await run_in_threadpool(self.run.export)
            except (LogmarkError, OSError) as error:
                self.warn(f"Warning: the report and the tables may lack the latest verdicts. {error}")

        async def after_pauses() -> None:
            while True:
                self._judged.clear()
                await asyncio.sleep(self._pause)
                if not self._judged.is_set():
                    await export()
                    await self._judged.wait()

        task = asyncio.create_task(after_pauses())
        yield
        task.cancel()
        await export()


def _answer(findings: Findings, revision: int) -> Response:
    return JSONResponse(build_ranking(findings) | {"revision": revision}, headers=HEADERS)


def _refusal(_: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 400 if isinstance(error, LogmarkError) else 500, HEADERS)


def _read_verdict(body: bytes) -> VerdictRows:
    """`entity`, `start` and `end` in milliseconds, and `verdict` or `name`: whichever was changed."""
    said: Any = None
    with suppress(ValueError, RecursionError):
        said = json.loads(body)
    match said:
        case {"entity": str() | None as entity, "start": int(start), "end": int(end), **rest}:
            choice, name = rest.get("verdict", ""), rest.get("name", "")
            timed = start < end and start in YEARS and end in YEARS
            if timed and choice in ("keep", "dismiss", "") and isinstance(name, str):
                name = tidy_name(name.encode(errors="replace").decode())
                if columns := frozenset({"verdict", "name"} & rest.keys()):
                    return VerdictRows(
                        [Verdict(entity, start * 1000, end * 1000, CHOICES[choice], name)], columns
                    )
    raise InputError("That is not a verdict.")
