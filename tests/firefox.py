"""Drives a stock Firefox through WebDriver BiDi. Playwright needs a patched one, which Debian does not have."""

import base64
import json
import re
import subprocess
import time
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

_PATIENCE_SECONDS = 120
ENTER = "\ue007"


def _awaited(look, what):
    """What `look` returns, once that is something."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (found := look()):
        assert time.monotonic() < deadline, f"Waited {_PATIENCE_SECONDS} seconds for {what}."
        time.sleep(0.05)
    return found


@contextmanager
def launched(program, folder):
    """A browser with a new profile in `folder`."""
    downloads, profile = folder / "downloads", folder / "profile"
    downloads.mkdir()
    profile.mkdir()
    settings = {
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
        # Automation would otherwise let all local files share their storage, which a student's Firefox does not.
        "security.fileuri.strict_origin_policy": True,
    }
    (profile / "user.js").write_text("".join(f'user_pref("{k}", {json.dumps(v)});\n' for k, v in settings.items()))
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    # A file, since a pipe that nobody reads would fill and stop the browser.
    log = folder / "firefox.log"
    with log.open("wb") as stream, subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=stream) as process:
        try:
            address = _awaited(lambda: re.search(r"(ws://\S+)\s", log.read_text(errors="replace")), "Firefox to start")
            options = {"max_size": None, "ping_interval": None, "proxy": None, "open_timeout": _PATIENCE_SECONDS}
            with connect(f"{address[1]}/session", **options) as socket:
                yield Firefox(socket, downloads)
        finally:
            process.terminate()
            try:
                process.wait(10)
            except subprocess.TimeoutExpired:
                process.kill()


class Firefox:
    def __init__(self, socket, downloads):
        self._socket, self._ids, self.events, self.downloads = socket, count(1), [], downloads
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded"])

    def send(self, method, **params):
        self._socket.send(json.dumps({"id": (sent := next(self._ids)), "method": method, "params": params}))
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while (message := self._receive(deadline)).get("id") != sent:
            pass
        assert message["type"] == "success", message
        return message["result"]

    def downloaded(self, name, content):
        """The file of that name, once it is whole. Firefox may send no downloadEnd event for one that ends at once."""
        path = self.downloads / name
        _awaited(lambda: path.exists() and path.read_bytes() == content.encode(), f"the download {name}")
        return path

    def take_errors(self):
        logged = [event["params"] for event in self.events if event["method"] == "log.entryAdded"]
        self.events.clear()
        return [entry["text"] for entry in logged if entry["level"] == "error"]

    def _receive(self, deadline):
        message = json.loads(self._socket.recv(max(0, deadline - time.monotonic())))
        if message["type"] == "event":
            self.events.append(message)
        return message


class Tab:
    """A tab, or a frame in one. Clicks and keys go through the browser's input, as a person's do."""

    def __init__(self, firefox, context):
        self._firefox, self._context = firefox, context

    def _send(self, method, **params):
        return self._firefox.send(method, context=self._context, **params)

    def goto(self, path):
        self._send("browsingContext.navigate", url=path.as_uri(), wait="complete")

    def set_viewport_size(self, size):
        self._send("browsingContext.setViewport", viewport=size)

    def frame(self):
        (tab,) = self._firefox.send("browsingContext.getTree", root=self._context)["contexts"]
        return Tab(self._firefox, tab["children"][0]["context"])

    def _run(self, expression):
        target = {"context": self._context}
        outcome = self._firefox.send("script.evaluate", expression=expression, target=target, awaitPromise=True)
        assert outcome["type"] == "success", outcome["exceptionDetails"]["text"]
        return outcome["result"]

    def evaluate(self, script, argument=None):
        """As Playwright's: an expression, or a function that is given `argument`."""
        expression = f"(\n{script}\n)" if argument is None else f"({script})({json.dumps(argument)})"
        return json.loads(self._run(f"(async () => JSON.stringify(await {expression} ?? null))()")["value"])

    def add_script(self, source):
        self._run(f"{source}\n;0")

    def _find(self, selector, text=""):
        """The first element that fits and shows, once there is one and it has come to rest in the viewport.

        After a key or a change of focus, Firefox scrolls back to the caret in a later frame, and a click would miss.
        """
        found = self._run(f"""(async () => {{
            const frame = () => new Promise((resolve) => (requestAnimationFrame(resolve), setTimeout(resolve, 2000)));
            for (const deadline = Date.now() + {1000 * _PATIENCE_SECONDS // 2}; Date.now() < deadline; ) {{
                const all = [...document.querySelectorAll({json.dumps(selector)})];
                const one = all.find((each) => each.checkVisibility() && each.textContent.includes({json.dumps(text)}));
                one?.scrollIntoView({{ block: "center" }});
                const top = one?.getBoundingClientRect().top;
                for (let frames = 0; frames < 3; frames++) await frame();
                if (one?.isConnected && one.getBoundingClientRect().top === top) return one;
            }}
            throw new Error({json.dumps(f"Nothing shows that is {selector} {text}")});
        }})()""")
        return {"sharedId": found["sharedId"]}

    def expect(self, selector, text=""):
        self._find(selector, text)

    def click(self, selector, text=""):
        move = {"type": "pointerMove", "x": 0, "y": 0, "origin": {"type": "element"}}
        move["origin"]["element"] = self._find(selector, text)
        actions = [move, {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]
        self._send("input.performActions", actions=[{"type": "pointer", "id": "mouse", "actions": actions}])

    def type(self, selector, text):
        self.click(selector)
        self.evaluate("document.activeElement.select()")
        actions = [{"type": kind, "value": key} for key in text for kind in ("keyDown", "keyUp")]
        self._send("input.performActions", actions=[{"type": "key", "id": "keyboard", "actions": actions}])

    def choose_file(self, selector, path):
        self._send("input.setFiles", element=self._find(selector), files=[str(path)])

    def screenshot(self, path):
        path.write_bytes(base64.b64decode(self._send("browsingContext.captureScreenshot")["data"]))
