"""Just enough of WebDriver BiDi to use a page in a stock Firefox, which Playwright cannot drive."""

import json
import re
import subprocess
import time
from contextlib import contextmanager

PATIENCE = 60  # seconds
DOWNLOADS = {"browser.download.folderList": 2, "browser.download.alwaysOpenPanel": False}


@contextmanager
def firefox(path, folder):
    """A tab, with a new profile in `folder`, where its downloads go too."""
    from websockets.sync.client import connect

    settings = DOWNLOADS | {"browser.download.dir": str(folder)}
    lines = [f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in settings.items()]
    (folder / "user.js").write_text("".join(lines))
    words = [path, "--headless", "--no-remote", "--profile", folder, "--remote-debugging-port", "0"]
    with (log := folder / "log.txt").open("w") as file, subprocess.Popen(words, stderr=file) as process:
        try:
            address = wait_for(lambda: re.search(r"ws://\S+(?=\n)", log.read_text()))[0]
            with connect(f"{address}/session", proxy=None, open_timeout=PATIENCE, ping_interval=None) as link:
                yield Tab(link)
        finally:
            process.terminate()


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return found


class Tab:
    def __init__(self, link):
        self.link, self.errors = link, []
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])
        self.context = self.send("browsingContext.getTree")["contexts"][0]["context"]

    def send(self, method, **parameters):
        self.link.send(json.dumps({"id": 1, "method": method, "params": parameters}))
        while (message := json.loads(self.link.recv(2 * PATIENCE)))["type"] == "event":
            if message["params"]["level"] == "error":
                self.errors.append(message["params"]["text"])
        assert message["type"] == "success", message
        return message["result"]

    def open(self, url):
        self.send("browsingContext.navigate", context=self.context, url=url, wait="complete")

    def reload(self):
        self.send("browsingContext.reload", context=self.context, wait="complete")

    def evaluate(self, code):
        expression, target = f"JSON.stringify({code} ?? null)", {"context": self.context}
        answer = self.send("script.evaluate", expression=expression, target=target, awaitPromise=False)
        assert answer["type"] == "success", answer
        return json.loads(answer["result"]["value"])

    def texts(self, selector):
        return self.evaluate(f"[...document.querySelectorAll({selector!r})].map((node) => node.textContent)")

    def click(self, selector):
        node = f"document.querySelector({selector!r})"
        self.evaluate(f"{node}.scrollIntoView({{ block: 'center' }})")
        box = self.evaluate(f"{node}.getBoundingClientRect()")
        x, y = round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)
        presses = [{"type": kind, "button": 0} for kind in ("pointerDown", "pointerUp")]
        self._act("pointer", [{"type": "pointerMove", "x": x, "y": y}, *presses])

    def type(self, text):
        self._act("key", [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")])

    def _act(self, device, actions):
        source = {"type": device, "id": device, "actions": actions}
        self.send("input.performActions", context=self.context, actions=[source])
