"""Opens local files in headless Chromium or Firefox, and works them as a user would.

Chromium speaks the DevTools protocol over a pipe: no port is opened, and no host name resolves.
Firefox has a network namespace of its own, from which firefox_pipe.py passes Marionette on.
"""

import base64
import json
import os
import subprocess
import time
import sys
from pathlib import Path

from harness import leadsamp

FLAGS = [
    "--headless", "--remote-debugging-pipe", "--disable-gpu", "--disable-dev-shm-usage",
    "--no-first-run", "--disable-extensions", "--disable-sync", "--disable-component-update",
    "--disable-background-networking", "--no-pings", "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    # As root, which the tests are, Chromium starts only with this.
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
]
WEBDRIVER_KEYS = {"Backspace": "\ue003"}
KEY_CODES = {"Backspace": 8, "Tab": 9, "Enter": 13, "Escape": 27}
SHIFT = 8

OPENED = """new Promise((resolve) => {
    const state = () => document.documentElement?.dataset.state;
    const look = () => state()
        ? requestAnimationFrame(() => setTimeout(resolve, 0, state()))
        : setTimeout(look, 5);
    look();
})"""
DRAWN = "new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))"
TABLE = """async (id) => {
    for (let more; !(more = document.querySelector(`#${id} .scroller + p`)).hidden;) {
        more.querySelector("button").click();
        await new Promise(requestAnimationFrame);
    }
    const [titles, ...rows] = document.querySelectorAll(`#${id} tr`);
    const read = (cell) => {
        const data = [...cell.querySelectorAll("data")].map((one) => one.value ? +one.value : null);
        if (data.length) return data.length > 1 ? data : data[0];
        const name = cell.querySelector(".name");
        return name ? name.title || name.textContent : cell.textContent;
    };
    return rows.filter((row) => row.cells.length).map((row) => Object.fromEntries([
        ...[...row.cells].map((cell, i) => [titles.cells[i].textContent, read(cell)]),
        ["tag", row.querySelector(".tag")?.textContent]]));
}"""


class Page:
    """What both browsers do with open(), evaluate(), mouse() and press()."""

    def back(self):
        self.evaluate("new Promise((resolve) => { onpopstate = () => resolve(); history.back(); })")

    def show(self, *arguments, status=0, **options):
        """Opens what a command prints with --format html."""
        leadsamp(*arguments, "--format", "html", "-o", "page.html", status=status)
        return self.open("page.html", **options)

    def of(self, selector, expression):
        """A property of the first match, as in of("input", "value")."""
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).{expression}")

    def text(self, selector):
        return self.of(selector, "textContent")

    def numbers(self, selector):
        values = self.evaluate(f"[...document.querySelector({json.dumps(selector)})"
                               ".querySelectorAll('data')].map((one) => one.value)")
        return [float(value) if value else None for value in values]

    def table(self, card):
        """All rows of the card's table, by column title. Numbers are the exact ones."""
        return self.evaluate(f"({TABLE})({json.dumps(card)})")

    def place(self, selector, across, down):
        """`across` is a share of the element's width; `down` is in pixels."""
        box = self.of(selector, "getBoundingClientRect().toJSON()")
        return box["left"] + across * box["width"], box["top"] + down

    def click(self, selector, across=0.5, down=10):
        self.reach(selector, down)
        self.mouse("Pressed", selector, across, down)
        self.mouse("Released", selector, across, down)

    def reach(self, selector, down=10):
        """Scrolls only if that spot is out of view, or under the toolbar."""
        self.evaluate(f"""(() => {{
            const node = document.querySelector({json.dumps(selector)});
            node.scrollIntoView({{block: "nearest", inline: "nearest"}});
            const y = node.getBoundingClientRect().top + {down};
            if (y < 100 || y > innerHeight - 5) scrollBy(0, y - 200);
            return {DRAWN};
        }})()""")

    def drag(self, start, end):
        self.reach(".plot")
        self.mouse("Pressed", ".plot", start)
        self.mouse("Moved", ".plot", end, held=True)
        self.mouse("Released", ".plot", end)

    def choose(self, selector, text):
        self.evaluate(f"""(() => {{
            const menu = document.querySelector({json.dumps(selector)});
            menu.value = [...menu.options].find((one) => one.text === {json.dumps(text)}).value;
            menu.dispatchEvent(new Event("change"));
        }})()""")
        self.evaluate(DRAWN)


class Browser(Page):
    """Chromium."""

    def __init__(self, folder):
        self.process = subprocess.Popen(
            ["sh", "-c", 'exec timeout 1800 chromium "$@" 3<&0 4>&1 </dev/null >&2', "sh", *FLAGS,
             f"--user-data-dir={folder}", "about:blank"],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
            env={**os.environ, "HOME": str(folder)})
        self.unread, self.calls, self.session, self.notices = b"", 0, {}, []
        tab = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **tab, flatten=True)
        for domain in "Runtime", "Log", "Network", "Page":
            self.call(f"{domain}.enable")

    def close(self):
        self.process.stdin.close()
        self.process.wait(60)
        self.process.stdout.close()

    def receive(self):
        while b"\0" not in self.unread:
            more = self.process.stdout.read1()
            assert more, "Chromium has ended; is it installed?"
            self.unread += more
        message, self.unread = self.unread.split(b"\0", 1)
        return json.loads(message)

    def call(self, method, **params):
        self.calls += 1
        request = {"id": self.calls, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(request).encode() + b"\0")
        self.process.stdin.flush()
        while (message := self.receive()).get("id") != self.calls:
            self.notices.append(message)
        assert "error" not in message, message
        return message["result"]

    def noticed(self, *methods):
        return [notice["params"] for notice in self.notices if notice["method"] in methods]

    def evaluate(self, expression):
        """It fails too if the page has thrown or logged anything."""
        answer = self.call("Runtime.evaluate", expression=expression, awaitPromise=True,
                           returnByValue=True)
        assert "exceptionDetails" not in answer, answer
        complaints = self.noticed("Runtime.exceptionThrown", "Log.entryAdded")
        assert not complaints, complaints
        return answer["result"].get("value")

    def open(self, path, dark=False, width=1280, height=1600, state="ready", view=""):
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height,
                  deviceScaleFactor=1, mobile=False)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", features=[scheme])
        self.call("Page.navigate", url="about:blank")
        self.notices.clear()
        self.call("Page.navigate", url=Path(path).resolve().as_uri() + view)
        assert self.evaluate(OPENED) == state, self.text("body")
        return self

    def reload(self):
        self.evaluate("delete document.documentElement.dataset.state")
        self.call("Page.reload")
        while not self.noticed("Page.frameNavigated")[-1]["frame"].get("urlFragment"):
            self.notices.append(self.receive())
        assert self.evaluate(OPENED) == "ready"

    def mouse(self, kind, selector, across, down=10, held=False):
        x, y = self.place(selector, across, down)
        self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", clickCount=1, x=x, y=y,
                  button="left" if held or kind != "Moved" else "none",
                  buttons=int(held or kind == "Pressed"))
        self.evaluate(DRAWN)

    def touch(self, selector, across, down=10, by=(0, 0)):
        """A tap, or a swipe of so many pixels."""
        x, y = self.place(selector, across, down)
        for step in range(9 if any(by) else 1):
            self.call("Input.dispatchTouchEvent", type="touchMove" if step else "touchStart",
                      touchPoints=[{"x": x + by[0] * step / 8, "y": y + by[1] * step / 8}])
        # A finger that leaves in motion starts a fling, and the next tap would only stop that.
        if any(by):
            time.sleep(0.2)
        self.call("Input.dispatchTouchEvent", type="touchEnd", touchPoints=[])
        self.evaluate(DRAWN)

    def press(self, *keys, shift=False):
        for key in keys:
            typed = {"text": key} if len(key) == 1 else {"text": "\r"} if key == "Enter" else {}
            for kind, text in ("keyDown", typed), ("keyUp", {}):
                self.call("Input.dispatchKeyEvent", type=kind, key=key, modifiers=SHIFT * shift,
                          windowsVirtualKeyCode=KEY_CODES.get(key, 0), **text)
        self.evaluate(DRAWN)

    def screenshot(self, path):
        Path(path).write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))


class Firefox(Page):
    def __init__(self, folder):
        self.process = subprocess.Popen(
            ["unshare", "--net", sys.executable, Path(__file__).with_name("firefox_pipe.py"),
             folder], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.receive()
        self.call("NewSession")
        self.call("SetWindowRect", width=1280, height=1600)

    def close(self):
        self.process.stdin.close()
        self.process.wait(60)
        self.process.stdout.close()

    def receive(self):
        length = b""
        while (digit := self.process.stdout.read(1)) != b":":
            assert digit, "Firefox has ended; is it installed?"
            length += digit
        return json.loads(self.process.stdout.read(int(length)))

    def call(self, command, **params):
        request = json.dumps([0, 1, f"WebDriver:{command}", params]).encode()
        self.process.stdin.write(b"%d:%s" % (len(request), request))
        self.process.stdin.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result

    def evaluate(self, expression):
        """It fails too if the page has thrown anything since it was drawn."""
        script = f"if (window.thrown) throw window.thrown; return ({expression})"
        return self.call("ExecuteScript", script=script, args=[])["value"]

    def open(self, path, view=""):
        for url in "about:blank", Path(path).resolve().as_uri() + view:
            self.call("Navigate", url=url)
        assert self.evaluate(OPENED) == "ready", self.text("body")
        self.evaluate("addEventListener('error', (event) => window.thrown = event.message)")
        return self

    def act(self, device, *actions):
        self.call("PerformActions", actions=[{"type": device, "id": device, "actions": actions}])
        self.evaluate(DRAWN)

    def mouse(self, kind, selector, across, down=10, held=False):
        x, y = map(round, self.place(selector, across, down))
        changes = {"Pressed": ["pointerDown"], "Released": ["pointerUp"], "Moved": []}[kind]
        self.act("pointer", {"type": "pointerMove", "x": x, "y": y, "duration": 0},
                 *({"type": change, "button": 0} for change in changes))

    def press(self, *keys):
        self.act("key", *({"type": kind, "value": WEBDRIVER_KEYS.get(key, key)}
                          for key in keys for kind in ("keyDown", "keyUp")))
