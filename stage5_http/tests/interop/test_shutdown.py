"""SIGTERM under load."""

import http.client
import signal
from concurrent.futures import ThreadPoolExecutor

from servers import (HELLO, MIB, PATIENCE, Case, Httpd, eventually, noise, report, request,
                     response)


def is_refused(server):
    try:
        server.connect().close()
    except ConnectionRefusedError:
        return True
    except ConnectionResetError:
        pass
    return False


def keep_asking(client):
    """Returns the number of answers, each of them whole, that came before the server closed."""
    answers = 0
    with client:
        try:
            while True:
                client.sendall(request("/sleep?ms=5"))
                assert response(client) == (200, b"slept 5 ms\n")
                answers += 1
        except (ConnectionError, http.client.RemoteDisconnected):
            return answers


class Shutdown(Case):
    def test_no_request_in_flight_is_lost(self):
        server = Httpd(self.stack, timeouts={"shutdown": "600s"}, log={"access": "stdout"})
        body = noise(50000)
        server.sparse_file("large", 16 * MIB)
        upload = request("/echo", f"Content-Length: {len(body)}\r\n", "POST") + body
        idle = self.crowd(server, 100)
        heads = self.crowd(server, 100, request("/hello")[:-5])
        uploads = self.crowd(server, 100, upload[:-1000])
        downloads = self.crowd(server, 10, request("/static/large"), window=65536)
        pool = self.stack.enter_context(ThreadPoolExecutor(20))
        self.stack.callback(server.process.terminate)  # which ends the threads if the test fails
        busy = [pool.submit(keep_asking, server.connect()) for _ in range(20)]
        eventually(lambda: server.metric("http_responses_total"), lambda count: count > 1000)
        sleepers = self.crowd(server, 500, request("/sleep?ms=500"))

        server.process.terminate()
        eventually(lambda: is_refused(server), what="the listener to close")
        for client in idle:
            self.assertEqual(client.recv(1), b"")
        for clients, rest, wanted in [(heads, request("/hello")[-5:], HELLO),
                                      (uploads, upload[-1000:], body),
                                      (downloads, b"", bytes(16 * MIB)),
                                      (sleepers, b"", b"slept 500 ms\n")]:
            for client in clients:
                client.send(rest)
                self.assertTrue(response(client) == (200, wanted), wanted[:20])
                client.close()

        # A request can cross the close of an idle connection. None that was begun may go missing.
        answered = sum(each.result() for each in busy)
        self.assertEqual(eventually(server.process.poll, lambda status: status is not None), 0)
        self.assertEqual(server.output().count("/sleep?ms=5 "), answered)
        report(f"{answered} answers to the busy clients")

    def test_clients_in_the_listen_queue_are_served(self):
        server = Httpd(self.stack, workers=1, timeouts={"shutdown": "600s"})
        server.process.send_signal(signal.SIGSTOP)
        try:
            clients = self.crowd(server, 2000, request("/stream?n=1000"))
            server.process.terminate()
        finally:
            server.process.send_signal(signal.SIGCONT)
        for client in clients:
            self.assertEqual(response(client)[0], 200)
            client.close()
        server.process.wait(PATIENCE)
