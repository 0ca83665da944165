"""The pages of weft-httpd in headless Chromium, driven over the WebDriver protocol."""

import json
import os
import re
import shutil
import time
import urllib.request

from servers import BUILD, PATIENCE, Case, Httpd, Server, eventually

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync",
         "--disable-background-networking", "--disable-component-update", "--disable-dev-shm-usage",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
ENTER, BACKSPACE = "\ue007", "\ue003"


class Browser(Server):
    def __init__(self, stack, more_flags=()):
        super().__init__(stack)
        self.start("chromedriver", "--port=0")
        self.port = int(self.wait_for_output(r"started successfully on port (\d+)\.")[1])
        flags = FLAGS + [f"--user-data-dir={self.folder}/profile", *more_flags]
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

    def run(self, script, *arguments):
        """Runs the body of a function in the current window. It waits for a promise."""
        return self.call("/execute/sync", script=script, args=arguments)

    def text(self, selector):
        return self.run("return document.querySelector(arguments[0]).textContent", selector)

    def become_phone(self):
        self.call("/goog/cdp/execute", cmd="Emulation.setDeviceMetricsOverride",
                  params={"width": 320, "height": 640, "deviceScaleFactor": 1, "mobile": True})


class Started(Server):
    """weft-httpd with flags, in a folder that holds a small site."""

    FILES = {"site/index.html": "<title>Mine</title><link rel=stylesheet href=/style.css><p>Hi",
             "site/style.css": "p { color: rgb(1, 2, 3) }",
             "site/main.c": "int main;",
             "site/page.xhtml": '<p xmlns="http://www.w3.org/1999/xhtml">strict</p>',
             "site/.env": "secret",
             "site/.well-known/security.txt": "Contact:",
             "bare/notes.txt": "no index",
             "site.yaml": "site: site\nstatus: true",
             "odd.yaml": "front_page: on\nfiles: {\"/a&lt;'b/\": site}"}

    def __init__(self, stack, flags=""):
        super().__init__(stack)
        for name, text in self.FILES.items():
            (self.folder / name).parent.mkdir(exist_ok=True)
            (self.folder / name).write_text(text)
        self.start(BUILD / "bin/weft-httpd", "--listen", "127.0.0.1:0", *flags.split())
        self.port = int(self.wait_for_output(r"listening on http://.*:(\d+)/")[1])


class Pages(Case):
    def test_each_way_of_starting_leads_to_pages_that_work(self):
        browser = Browser(self.stack)
        browser.become_phone()
        # The flags; the titles of the printed pages; the front page's links after its first three.
        for flags, titles, links in [
            ("", ["Weft"], []),
            ("--status", ["Weft", "Weft status"], ["/_/status"]),
            ("--root site", [None, "Mine"], None),
            ("--root site --front-page on", ["Weft", "Mine"], ["/static/"]),
            ("--root bare --front-page on", ["Weft"], []),
            ("--site site", ["Mine", "Mine"], None),
            ("--config site.yaml", ["Mine", "Mine", "Weft status"], None),
            ("--config odd.yaml", ["Weft", "Mine"], ["/a&lt;'b/"]),
        ]:
            with self.subTest(flags):
                server = Started(self.stack, flags)
                urls = re.findall(r"http://\S+$", server.output(), re.MULTILINE)
                self.assertEqual(len(urls), len(titles), server.output())
                for url, title in zip(urls, titles):
                    if title:
                        browser.call("/url", url=url)
                        self.assertEqual(browser.run("return document.title"), title)
                    if title and title != "Mine":
                        self.assertEqual(
                            browser.run("return document.documentElement.scrollWidth"), 320)
                if links is not None:
                    browser.call("/url", url=urls[0])
                    found = browser.run("""return Promise.all([...document.links].map(
                        async a => [a.pathname, (await fetch(a.href.replace('1000', 1))).status]))""")
                    self.assertEqual(found, [[path, 200] for path in
                                             ["/hello", "/sleep", "/stream", *links]])

    def test_a_site_gets_its_style_and_keeps_its_dot_files(self):
        server, browser = Started(self.stack, "--site site"), Browser(self.stack)
        browser.open(server.url("/"))
        self.assertEqual(browser.run("return getComputedStyle(document.querySelector('p')).color"),
                         "rgb(1, 2, 3)")
        for path, selector, text in [("/main.c", "pre", "int main;"), ("/page.xhtml", "p", "strict"),
                                     ("/.well-known/security.txt", "pre", "Contact:")]:
            browser.call("/url", url=server.url(path))
            self.assertEqual(browser.text(selector), text)
        self.assertEqual(server.get("/.env")[0], 404)

    def test_sleeps_overlap_on_one_worker(self):
        server, browser = Started(self.stack, "--workers 1"), Browser(self.stack)
        browser.type(browser.open(server.url("/")), "#start", ENTER)
        ended = eventually(lambda: re.match(r"All ended after (\S+) s", browser.text("#result")))
        # Six at a time, which is a browser's limit for plain requests, would take 10 s.
        self.assertTrue(2 <= float(ended[1]) < 10, ended[0])
        self.assertEqual(browser.run("return document.querySelectorAll('.ended').length"), 30)

        server.stop()
        browser.run("document.getElementById('start').click()")
        eventually(lambda: "failed" in browser.text("#result"))

    def test_a_slow_steady_rate_is_not_plotted_as_zero(self):
        server, samples = Started(self.stack, "--status"), []
        for _ in range(6):
            page = server.get("/_/status")[1].decode()
            samples.append(float(re.search(r"Requests a second<br><b>([\d.]+)", page)[1]))
            time.sleep(1)
        self.assertNotIn(0, samples[2:])


class Chat(Case):
    def test_a_long_message_is_kept_and_explained(self):
        server, browser = Started(self.stack), Browser(self.stack)
        window = browser.open(server.url("/"))
        browser.await_texts(window, "#state", ["You are guest 1."])
        browser.run("document.getElementById('text').value = arguments[0]", "☃" * 333)
        browser.type(window, "#text", "ab" + ENTER)
        browser.await_texts(window, "#notice",
                            ["Too long to send: 1001 bytes, and the limit is 1000."])
        browser.type(window, "#text", BACKSPACE + ENTER)
        browser.await_texts(window, "#log *", ["guest 1: " + "☃" * 333 + "a"])
        self.assertEqual(browser.text("#notice"), "")

    def test_the_log_follows_only_a_reader_who_is_at_its_end(self):
        server, browser = Started(self.stack), Browser(self.stack)
        browser.await_texts(browser.open(server.url("/")), "#state", ["You are guest 1."])

        def say(text):
            browser.run("socket.send(arguments[0])", text)
            eventually(lambda: text in browser.text("#log"))
            return browser.run("""return [log.scrollTop,
                                          log.scrollHeight - log.scrollTop - log.clientHeight]""")

        self.assertEqual(say("line\n" * 40 + "one")[1], 0)
        browser.run("log.scrollTop = 50")
        self.assertEqual(say("two")[0], 50)
        browser.run("log.scrollTop = log.scrollHeight")
        self.assertEqual(say("three")[1], 0)

    def test_two_members_talk_and_markup_stays_text(self):
        server, browser = Httpd(self.stack), Browser(self.stack)
        windows, lines = [], []
        for guest in 1, 2:
            windows.append(browser.open(server.url("/")))
            browser.await_texts(windows[-1], "#state", [f"You are guest {guest}."])

        for guest, text in (1, "naïve ☃"), (2, "<b>bold</b> &amp; <img src=x onerror=alert(1)>"):
            browser.type(windows[guest - 1], "#text", text + ENTER)
            lines.append(f"guest {guest}: {text}")
            for window in windows:
                browser.await_texts(window, "#log *", lines)  # every element, so none but the lines

        server.stop()
        browser.await_texts(windows[0], "#state", ["Not connected; trying again."])
