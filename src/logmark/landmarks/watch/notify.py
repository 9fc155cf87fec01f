"""Sending events to people through Apprise, from a thread of its own."""

import re
import threading
from collections import deque
from collections.abc import Sequence
from queue import Full, Queue

from logmark._core.errors import InputError
from logmark._core.extras import import_extra
from logmark.landmarks.watch.events import EventDict, readable

RETRIES = (1, 2, 4, 15, 60, 240)  # seconds before each further try
MOST_WAITING = 1000  # messages for one address
GRACE = 10.0  # seconds for which the end of a stream waits for them
TONES = {"open": "warning", "close": "success", "change": "info"}
MENTION = re.compile(r"(?i)<(?=[@!#])|@(?=everyone|here|channel|all\b|room)")


class Notifier:
    """One address. Messages name it by its scheme alone, since the rest is often a secret."""

    def __init__(self, url: str, title: str) -> None:
        apprise = import_extra("apprise", "notify")
        # A redirect would lead to a host that the user did not name.
        asset = apprise.AppriseAsset(async_mode=False, http_redirects=False, interpret_emojis=False)
        self._service, self._title = apprise.Apprise(asset=asset), title
        if not self._service.add(url):
            raise InputError("--notify is no address that Apprise knows, such as ntfys://host/topic.")
        self._name = url.partition("://")[0].strip() + "://"
        self._waiting: Queue[EventDict | None] = Queue(MOST_WAITING)
        self._stopped = threading.Event()
        self.problems: deque[str] = deque()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def pending(self) -> int:
        return self._waiting.unfinished_tasks

    def send(self, event: EventDict) -> None:
        try:
            self._waiting.put_nowait(event)
        except Full:
            self.problems.append(f"Too many messages wait for {self._name}; {event['id']} is left out.")

    def _run(self) -> None:
        while event := self._waiting.get():
            for pause in (0, *RETRIES):
                if self._stopped.wait(pause):
                    return
                if self._deliver(event):
                    break
                if not pause:
                    self.problems.append(f"Could not notify {self._name} of {event['id']}; trying again.")
            else:
                self.problems.append(f"Gave up notifying {self._name} of {event['id']}.")
            self._waiting.task_done()

    def _deliver(self, event: EventDict) -> bool:
        # A zero-width space keeps text of the log from calling a whole chat room.
        body, title = (MENTION.sub("\\g<0>\u200b", text) for text in (readable(event), self._title))
        return bool(self._service.notify(body, title, TONES[event["event"]], body_format="text"))

    def wait(self, seconds: float) -> None:
        """Until all is sent, or so long at most."""
        with self._waiting.all_tasks_done:
            self._waiting.all_tasks_done.wait_for(lambda: not self.pending, seconds)

    def stop(self, grace: float = 0.0) -> None:
        self.wait(grace)
        if not self._stopped.is_set():
            self._stopped.set()
            if self.pending:
                self.problems.append(f"Stopped with {self.pending:,} not yet sent to {self._name}.")
            if not self._waiting.full():
                self._waiting.put(None)


def problems_of(notifiers: Sequence[Notifier]) -> list[str]:
    """Those that have not been taken before."""
    return [each.problems.popleft() for each in notifiers for _ in range(len(each.problems))]
