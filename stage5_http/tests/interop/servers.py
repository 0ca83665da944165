"""Starts servers on loopback, looks at them from outside, and stops them."""

import contextlib
import http.client
import json
import os
import random
import re
import resource
import signal
import socket
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

BUILD = Path(os.environ["WEFT_BUILD"]).resolve()
HELLO = b"Hello, World!"
MIB = 1 << 20

# The longest wait for anything, in seconds. Only a failing test waits so long.
PATIENCE = 60

for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
    del os.environ[name]
DESCRIPTORS = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))


def sum_metric(text, name):
    """The sum over the metric's labels."""
    values = re.findall(rf"^weft_{name}(?:{{.*}})? (\d+)$", text, re.MULTILINE)
    assert values, f"no metric {name}"
    return sum(map(int, values))


def eventually(look, wanted=bool, what=""):
    """Calls `look` until `wanted` accepts the result, and returns that."""
    deadline = time.monotonic() + PATIENCE
    while not wanted(seen := look()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting for {what}; last saw {seen!r}")
        time.sleep(0.02)
    return seen


def run(*command, stdin=b""):
    """Returns the output of a command, which must succeed."""
    done = subprocess.run(list(map(str, command)), input=stdin, capture_output=True,
                          timeout=2 * PATIENCE)
    assert done.returncode == 0, f"{command[0]} gave {done.returncode}: {done.stderr!r}"
    return done.stdout


def report(text):
    print(f"[{text}] ", end="", file=sys.stderr, flush=True)


def noise(size):
    return random.Random(size).randbytes(size)


def request(target, fields="", method="GET"):
    return f"{method} {target} HTTP/1.1\r\nHost: test\r\n{fields}\r\n".encode()


def response(client):
    """Reads one response from a socket. Returns its status and its body."""
    with http.client.HTTPResponse(client) as answer:
        answer.begin()
        return answer.status, answer.read()


class Server:
    """A child process that listens on `port`, with a folder of its own."""

    def __init__(self, stack):
        self.stack = stack
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="weft-")))

    def start(self, *command, **options):
        with open(self.folder / "output", "wb") as output:
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=output,
                                            stderr=output, cwd=self.folder, **options)
        self.stack.callback(self.stop)

    def output(self):
        return (self.folder / "output").read_text(errors="replace")

    def wait_for_output(self, pattern):
        def look():
            assert self.process.poll() is None, f"the server ended:\n{self.output()}"
            return re.search(pattern, self.output())
        return eventually(look, what=pattern)

    def stop(self):
        self.process.terminate()
        try:
            self.process.wait(3 * PATIENCE)  # Valgrind is slow to look for leaks
        finally:
            self.process.kill()

    def url(self, target, scheme="http"):
        return f"{scheme}://127.0.0.1:{self.port}{target}"

    def connect(self, data=b"", window=None):
        """Connects and sends `data`. A small `window` keeps the kernel from taking much for us."""
        client = socket.socket()
        client.settimeout(PATIENCE)
        if window:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, window)
        try:
            client.connect(("127.0.0.1", self.port))
            client.sendall(data)
        except OSError:
            client.close()
            raise
        return client

    def get(self, target, fields=""):
        with self.connect(request(target, fields)) as client:
            return response(client)


class Httpd(Server):
    """weft-httpd, serving `root` under /static. It must end with status 0."""

    def __init__(self, stack, under=(), **settings):
        super().__init__(stack)
        self.root = self.folder / "root"
        self.root.mkdir()
        self.reloads = 0
        # Long timeouts, so that none can tidy away a leak or fire on a busy machine.
        self.settings = {"listen": ["127.0.0.1:0"], "workers": 2, "status": True,
                         "timeouts": dict.fromkeys(["idle", "header", "body", "send", "proxy"],
                                                   "600s"),
                         "files": {"/static": "root"}, "front_page": "on"}
        self.configure(**settings)
        self.start(*under, BUILD / "bin/weft-httpd", "--config", self.folder / "httpd.yaml")
        self.port = int(self.wait_for_output(r"listening on http://.*:(\d+)/")[1])
        self.address = f"127.0.0.1:{self.port}"
        self.proc = Path(f"/proc/{self.process.pid}")

    def configure(self, timeouts=(), **settings):
        self.settings["timeouts"].update(timeouts)
        self.settings.update(settings)
        (self.folder / "next").write_text(json.dumps(self.settings))
        (self.folder / "next").rename(self.folder / "httpd.yaml")

    def stop(self):
        super().stop()
        assert self.process.returncode == 0, f"status {self.process.returncode}:\n{self.output()}"

    def reload(self):
        """Returns once the server shows the new settings."""
        self.reloads += 1
        mark = 101 + self.reloads % 1000
        self.configure(limits={"header_fields": mark})
        self.process.send_signal(signal.SIGHUP)
        shown = rb"header_fields: %d\b" % mark
        eventually(lambda: re.search(shown, self.get("/_/config")[1]), what="the reload")

    def sparse_file(self, name, size):
        with open(self.root / name, "wb") as file:
            file.truncate(size)

    def metric(self, name):
        """It counts the connection and fiber that ask."""
        return sum_metric(self.get("/_/metrics")[1].decode(), name)

    def await_metric(self, name, value):
        eventually(lambda: self.metric(name), lambda seen: seen == value, f"{name} to be {value}")

    def memory(self, field="VmRSS"):
        return 1024 * int(re.search(rf"{field}:\s*(\d+)", (self.proc / "status").read_text())[1])

    def descriptors(self):
        return len(os.listdir(self.proc / "fd"))

    def cpu_seconds(self):
        user, system = (self.proc / "stat").read_text().rsplit(")")[-1].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def at_rest(self):
        """The counts of fibers and of open files and sockets, once every client has gone. A timer
        has a fiber for a moment now and then, so this is the lowest of several counts."""
        return min(eventually(self.count_if_alone, what="the clients to go") for _ in range(5))

    def count_if_alone(self):
        """Counts while the only connection is the one that asks. Gives None if there is another,
        such as our last one, which the server may close some time after we do."""
        with self.connect(request("/_/metrics")) as client:
            text = response(client)[1].decode()
            descriptors = 0
            for link in (self.proc / "fd").iterdir():
                with contextlib.suppress(FileNotFoundError):
                    descriptors += not os.readlink(link).startswith("anon_inode:")
        alone = sum_metric(text, "connections_open") == 1
        return (sum_metric(text, "fibers"), descriptors) if alone else None


class Case(unittest.TestCase):
    """What a test puts on `stack` is closed or stopped after it, last first."""

    def setUp(self):
        self.stack = contextlib.ExitStack()
        self.addCleanup(self.stack.close)

    def crowd(self, server, count, data=b"", **options):
        self.assertGreater(DESCRIPTORS, count + 100, "the hard limit on descriptors is too low")
        return [self.stack.enter_context(server.connect(data, **options)) for _ in range(count)]
