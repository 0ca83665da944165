"""The chat page in headless Chromium, driven over the WebDriver protocol."""

import json
import os
import shutil
import urllib.request

from servers import PATIENCE, Case, Httpd, Server, eventually

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
ENTER = "\ue007"


class Browser(Server):
    def __init__(self, stack):
        super().__init__(stack)
        self.start("chromedriver", "--port=0")
        self.port = int(self.wait_for_output(r"started successfully on port (\d+)\.")[1])
        flags = FLAGS + [f"--user-data-dir={self.folder}/profile"]
        if os.geteuid() == 0:
            flags.append("--no-sandbox")  # without which Chromium refuses to run as root
        options = {"goog:chromeOptions": {"binary": shutil.which("chromium"), "args": flags}}
        self.session = "/session"
        self.session += "/" + self.call("", capabilities={"alwaysMatch": options})["sessionId"]
        stack.callback(self.call, "", "DELETE")

    def call(self, path, method="POST", **body):
        data = json.dumps(body).encode() if method == "POST" else None
        asked = urllib.request.Request(self.url(self.session + path), data, method=method)
        try:
            with urllib.request.urlopen(asked, timeout=2 * PATIENCE) as answer:
                return json.load(answer)["value"]
        except urllib.error.HTTPError as error:
            raise AssertionError(error.read().decode()) from None

    def open(self, url):
        window = self.call("/window/new")["handle"]
        self.call("/window", handle=window)
        self.call("/url", url=url)
        return window

    def type(self, window, selector, text):
        self.call("/window", handle=window)
        [element] = self.call("/element", using="css selector", value=selector).values()
        self.call(f"/element/{element}/value", text=text)

    def await_texts(self, window, selector, wanted):
        self.call("/window", handle=window)
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)"
        eventually(lambda: self.call("/execute/sync", script=script, args=[selector]),
                   lambda texts: texts == wanted, f"{selector} to show {wanted}")


class Chat(Case):
    def test_two_members_talk_and_markup_stays_text(self):
        server, browser = Httpd(self.stack), Browser(self.stack)
        windows, lines = [], []
        for _ in range(2):
            windows.append(browser.open(server.url("/")))
            browser.await_texts(windows[-1], "#state", ["Connected."])

        for guest, text in (1, "naïve ☃"), (2, "<b>bold</b> &amp; <img src=x onerror=alert(1)>"):
            browser.type(windows[guest - 1], "#text", text + ENTER)
            lines.append(f"guest {guest}: {text}")
            for window in windows:
                browser.await_texts(window, "#log *", lines)  # every element, so none but the lines

        server.stop()
        browser.await_texts(windows[0], "#state", ["Not connected; trying again."])
