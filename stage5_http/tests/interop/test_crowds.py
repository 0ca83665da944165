"""Many clients at once."""

import resource
import time

from servers import HELLO, MIB, PATIENCE, Case, Httpd, eventually, noise, report, request, response


class Crowds(Case):
    def test_1000_sleeps_overlap_on_one_worker(self):
        server = Httpd(self.stack, workers=1)
        start = time.monotonic()
        for client in self.crowd(server, 1000, request("/sleep?ms=500")):
            self.assertEqual(response(client), (200, b"slept 500 ms\n"))
            self.assertGreaterEqual(time.monotonic() - start, 0.5)
            self.assertLess(time.monotonic() - start, PATIENCE, "in turn they would take 500 s")
        report(f"{time.monotonic() - start:.2f} s")

    def assert_memory_returns(self, server, before, clients, staying=0):
        peak = server.memory("VmHWM")
        for client in clients:
            client.close()
        server.await_metric("connections_open", staying + 1)
        kept = eventually(lambda: server.memory() - before, lambda kept: kept <= 16 * MIB,
                          "memory to return")
        report(f"peak +{(peak - before) / MIB:.1f} MiB, then +{kept / MIB:.1f} MiB")

    def test_10000_idle_connections(self):
        server = Httpd(self.stack)
        fibers, _ = server.at_rest()
        before = server.memory()
        clients = self.crowd(server, 10000, request("/hello"))
        for client in clients:
            self.assertEqual(response(client), (200, HELLO))

        server.await_metric("connections_dozing", 10000)
        server.await_metric("fibers", fibers)
        time.sleep(2.5)  # for the report: the heap is trimmed every two seconds
        each = eventually(lambda: (server.memory() - before) // 10000, lambda each: each < 2048,
                          "less memory for each than a page of stack would take")
        report(f"{each} bytes each")

        for client in clients:
            client.sendall(request("/hello"))
        for client in clients:
            self.assertEqual(response(client), (200, HELLO))
        self.assert_memory_returns(server, before, clients)

    def test_memory_returns_after_a_crowd_of_uploads(self):
        server = Httpd(self.stack)
        before, body = server.memory(), noise(32768)
        head = request("/echo", f"Content-Length: {len(body)}\r\n", "POST")
        clients = []
        for _ in range(10):
            clients += self.crowd(server, 300, head + body[:-1])
            # Those who stay are spread through the heap, so it cannot just shrink from its end.
            self.crowd(server, 1, request("/hello"))
        eventually(server.memory, lambda now: now > before + 64 * MIB, "the bodies to be held")
        for client in clients:
            client.sendall(body[-1:])
            self.assertTrue(response(client) == (200, body))
        self.assert_memory_returns(server, before, clients, staying=10)

    def test_memory_returns_after_large_uploads(self):
        server = Httpd(self.stack, workers=4)  # each has a heap of its own
        before, body = server.memory(), noise(15 * MIB)
        clients = self.crowd(server, 8)
        for client in clients:
            client.sendall(request("/echo", f"Content-Length: {len(body)}\r\n", "POST") + body)
            self.assertTrue(response(client) == (200, body))
        self.assert_memory_returns(server, before, clients)

    def test_out_of_descriptors(self):
        server = Httpd(self.stack)
        (server.root / "file").write_bytes(HELLO)
        resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (64, 64))
        clients = self.crowd(server, 200)
        server.wait_for_output("Too many open files")

        cpu = server.cpu_seconds()
        time.sleep(2)
        self.assertLess(server.cpu_seconds() - cpu, 0.05, "it spins")
        self.assertLess(server.output().count("\n"), 10, "it floods its log")

        for client in clients[:2]:  # one on each worker
            client.sendall(request("/sleep?ms=1"))
            self.assertEqual(response(client)[0], 200)
            client.sendall(request("/static/file"))
            self.assertIn(response(client)[0], (500, 503), "the file is there, so not 404")

        for client in clients[2:]:  # each that leaves makes room for one in the queue
            client.sendall(request("/hello"))
            self.assertEqual(response(client), (200, HELLO))
            client.close()
        self.assertEqual(server.get("/static/file"), (200, HELLO))
