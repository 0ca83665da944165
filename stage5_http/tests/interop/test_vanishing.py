"""Clients that vanish leave nothing behind."""

import random

from servers import HELLO, MIB, Case, eventually, report
from vanishing import settle, target, vanish


class Vanishing(Case):
    def vanish(self, server, count):
        before, seeded = settle(server), random.Random(count)
        for i in range(count):
            vanish(server, seeded)
            if i % 20 == 0:  # keeps pace with the server, so that no crowd builds up
                server.await_metric("connections_open", 1)
        eventually(lambda: settle(server), lambda now: now == before,
                   f"{before} fibers and descriptors again")
        self.assertEqual(server.get("/hello"), (200, HELLO))

    def test_no_descriptor_or_fiber_stays(self):
        server = target(self.stack)
        self.vanish(server, 1000)
        warm = server.memory()
        self.vanish(server, 3000)
        grown = eventually(lambda: server.memory() - warm, lambda grown: grown < MIB, "memory")
        report(f"{grown // 1024:+} KiB")

    def test_no_block_of_memory_stays(self):
        # The build does not tell Valgrind of its stacks, so only the count of leaks means anything.
        server = target(self.stack, under=[
            "valgrind", "--undef-value-errors=no", "--max-stackframe=65536", "--leak-check=full",
            "--show-leak-kinds=definite,indirect", "--fair-sched=yes"])
        self.vanish(server, 500)
        server.stop()
        self.assertRegex(server.output(), r"no leaks are possible|definitely lost: 0 bytes")
