"""Restarts under load, and socket activation."""

import collections
import socket
import threading
import time

from servers import BUILD, HELLO, Case, Server, eventually, report, request, response

RESTARTS, CLIENTS = 6, 4
HTTPD = [str(BUILD / "bin/weft-httpd"), "--workers", "2"]


class Started(Server):
    def __init__(self, stack, *command, **options):
        super().__init__(stack)
        self.start(*command, **options)
        self.port = int(self.wait_for_output(r"listening on http://.*:(\d+)/")[1])

    def stop(self):
        super().stop()
        assert self.process.returncode == 0, f"status {self.process.returncode}:\n{self.output()}"


def ask_once(server):
    began = time.monotonic()
    try:
        with server.connect(request("/hello", "Connection: close\r\n")) as client:
            sent = time.monotonic()
            try:
                return "answered" if response(client) == (200, HELLO) else "wrong"
            except ConnectionResetError:
                # A stopping server gives a silent client 0.1 s, which a busy machine can use up.
                return "reset" if sent - began < 0.1 else "too slow"
    except OSError as error:
        return "reset" if isinstance(error, ConnectionResetError) else repr(error)


class Restart(Case):
    def outcomes_of(self, server, restart):
        """Counts what becomes of new connections while `restart` replaces the server."""
        outcomes, done = [], threading.Event()

        def load():
            while not done.is_set() and len(outcomes) < 20000:
                outcomes.append(ask_once(server))
        clients = [threading.Thread(target=load) for _ in range(CLIENTS)]
        for client in clients:
            client.start()
        try:
            current = server
            for _ in range(RESTARTS):
                current, before = restart(current), len(outcomes)
                eventually(lambda: len(outcomes) > before + 100, what="more requests")
        finally:
            done.set()
            for client in clients:
                client.join()
        counts = collections.Counter(outcomes)
        report(dict(counts))
        return set(counts) - {"too slow"}

    def test_a_passed_listener_loses_no_connection(self):
        listener = self.stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=1024))
        fd = listener.fileno()

        def start():
            return Started(self.stack, *HTTPD, "--listen", f"fd:{fd}", pass_fds=[fd])

        def restart(old):
            old.stop()  # first, as systemd does
            return start()
        self.assertEqual(self.outcomes_of(start(), restart), {"answered"})

    def test_a_shared_port_refuses_no_connection(self):
        def start(port):
            return Started(self.stack, *HTTPD, "--listen", f"reuseport:127.0.0.1:{port}")

        def restart(old):
            new = start(old.port)
            old.stop()
            return new
        # The kernel resets a client that it has just queued on the listener that closes.
        self.assertEqual(self.outcomes_of(start(0), restart) - {"reset"}, {"answered"})

    def test_systemd_passes_two_sockets(self):
        server = Server(self.stack)
        paths = [str(server.folder / name) for name in ("one", "two")]
        server.start("systemd-socket-activate", "-l", paths[0], "-l", paths[1], *HTTPD)
        server.wait_for_output(r"Listening on .*two")
        for path in paths:
            with socket.socket(socket.AF_UNIX) as client:
                client.connect(path)
                client.sendall(request("/hello"))
                self.assertEqual(response(client), (200, HELLO))
        self.assertNotIn("http://", server.output())
