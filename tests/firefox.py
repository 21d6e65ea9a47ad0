"""Drives a stock Firefox through WebDriver BiDi. Playwright needs a patched one, which Debian does not have."""

import base64
import json
import re
import subprocess
from contextlib import contextmanager
from itertools import count

from websockets.sync.client import connect

_PATIENCE_SECONDS = 180
ENTER = "\ue007"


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
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            address = next(filter(None, (re.search(r"ws://\S+", line) for line in process.stderr)))[0]
            with connect(f"{address}/session", max_size=None, ping_interval=None, proxy=None) as socket:
                yield Firefox(socket, downloads)
        finally:
            process.terminate()
            process.communicate()


class Firefox:
    def __init__(self, socket, downloads):
        self._socket, self._ids, self.events, self.downloads = socket, count(1), [], downloads
        self.send("session.new", capabilities={})
        self.send("session.subscribe", events=["log.entryAdded", "browsingContext.downloadEnd"])

    def send(self, method, **params):
        self._socket.send(json.dumps({"id": (sent := next(self._ids)), "method": method, "params": params}))
        while (message := self._receive()).get("id") != sent:
            pass
        assert message["type"] == "success", message
        return message["result"]

    def take_event(self, method):
        """Waits for it if it has not come yet."""
        while not (found := [event for event in self.events if event["method"] == method]):
            self._receive()
        self.events.remove(found[0])
        return found[0]["params"]

    def take_errors(self):
        logged = [event["params"] for event in self.events if event["method"] == "log.entryAdded"]
        self.events.clear()
        return [entry["text"] for entry in logged if entry["level"] == "error"]

    def _receive(self):
        message = json.loads(self._socket.recv(_PATIENCE_SECONDS))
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
        """The first element that fits and shows, once there is one."""
        found = self._run(f"""(async () => {{
            for (let tries = 0; tries < 400; tries++) {{
                const all = [...document.querySelectorAll({json.dumps(selector)})];
                const one = all.find((each) => each.checkVisibility() && each.textContent.includes({json.dumps(text)}));
                if (one) return one.scrollIntoView({{ block: "center" }}), one;
                await new Promise((resolve) => setTimeout(resolve, 50));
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
