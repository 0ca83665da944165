"""Clients that hold on to a connection. One worker has 100 of them and a timeout of a second, so
a server that waited for each in turn would outlast our patience."""

import contextlib
import select

from servers import HELLO, Case, Httpd, eventually, request, response


def has_event(client, events):
    poller = select.poll()
    poller.register(client, events)
    return bool(poller.poll(0))


class Slow(Case):
    def start(self, timeout):
        self.server = Httpd(self.stack, workers=1, timeouts={timeout: "1s"})

    def outlast(self, clients, events, trickle=b""):
        """Is served again and again, until each of `clients` has one of the poll `events`."""
        def remaining():
            self.assertEqual(self.server.get("/hello"), (200, HELLO))
            waiting = [client for client in clients if not has_event(client, events)]
            for client in waiting:
                with contextlib.suppress(ConnectionError):
                    client.send(trickle)
            return len(waiting)
        eventually(remaining, lambda count: count == 0, "the slow clients to time out")

    def assert_408(self, timeout, beginning):
        self.start(timeout)
        clients = self.crowd(self.server, 100, beginning)
        self.outlast(clients, select.POLLIN, trickle=b"x")
        self.assertEqual({response(client)[0] for client in clients}, {408})
        self.server.await_metric("connections_open", 1)

    def test_a_head_that_trickles(self):
        self.assert_408("header", b"GET /hello HTTP/1.1\r\nHost: test\r\nX-Slow: ")

    def test_a_body_that_trickles(self):
        self.assert_408("body", request("/echo", "Content-Length: 1000000\r\n", "POST"))

    def test_clients_that_fall_silent(self):
        self.start("idle")
        clients = self.crowd(self.server, 100, request("/hello"))
        self.outlast(clients, select.POLLRDHUP)

    def test_clients_that_do_not_read(self):
        self.start("send")
        self.server.sparse_file("large", 1 << 30)
        before = self.server.at_rest()
        clients = self.crowd(self.server, 95, request("/static/large"), window=4096)
        clients += self.crowd(self.server, 5, request("/stream?n=1000000"), window=4096)
        self.outlast(clients, select.POLLHUP)
        eventually(self.server.at_rest, lambda now: now == before, f"{before} again")
