"""Usage: soak.py SECONDS

Mixed traffic, reloads and vanishing clients. After each of ten rounds the clients leave, and the
server must hold the fibers and descriptors that it began with, and no more memory than early on."""

import contextlib
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from servers import HELLO, MIB, eventually, noise, request, response
from vanishing import FRAGMENTS, UPGRADE, settle, target, vanish

ROUNDS, WARM_UP_ROUNDS = 10, 3
MEMORY_SLACK = MIB

BODY = noise(100000)
EXCHANGES = [
    (request("/hello"), (200, HELLO)),
    (request("/sleep?ms=2"), (200, b"slept 2 ms\n")),
    (request("/stream?n=500"), (200, b"".join(b"chunk %d\n" % i for i in range(500)))),
    (request("/echo", f"Content-Length: {len(BODY)}\r\n", "POST") + BODY, (200, BODY)),
    (request("/static/small"), (200, noise(4096))),
    (request("/static/large", "Range: bytes=-100000\r\n"), (206, bytes(100000))),
    (request("/up/small"), (200, noise(4096))),
    (request("/up/large", "Range: bytes=-100000\r\n"), (206, bytes(100000))),
]


def visit(server, seeded, pause=0):
    with server.connect() as client:
        for asked, wanted in seeded.sample(EXCHANGES, 3):
            client.sendall(asked)
            assert response(client) == wanted, f"a wrong answer to {asked[:40]!r}"
            time.sleep(pause)


def doze(server, seeded):
    visit(server, seeded, pause=1.1)


def talk(server, _):
    with server.connect(request("/ws", UPGRADE)) as client, client.makefile("rb") as reader:
        assert reader.readline().startswith(b"HTTP/1.1 101 ")
        while reader.readline().strip():
            pass
        client.sendall(FRAGMENTS + b"\x88\x82\0\0\0\0\x03\xe8")
        assert reader.read() == b"\x8a\x00" b"\x81\x06onetwo" b"\x88\x02\x03\xe8"


def reload(server, _):
    server.reload()


# What each thread does, and its pause after each time.
CLIENTS = [(visit, 0.01)] * 3 + [(vanish, 0.01)] * 2 + [(doze, 0), (talk, 0.05), (reload, 0.2)]


def repeat(action, pause, server, seeded, until):
    count = 0
    while time.monotonic() < until:
        action(server, seeded)
        count += 1
        time.sleep(pause)
    return count


def soak(server, seconds):
    totals = dict.fromkeys([action.__name__ for action, _ in CLIENTS], 0)
    start, memory = settle(server), []
    print("round  requests  fibers  descriptors  memory (KiB)")
    for number in range(1, ROUNDS + 1):
        until = time.monotonic() + seconds / ROUNDS
        with ThreadPoolExecutor(len(CLIENTS)) as pool:
            jobs = [pool.submit(repeat, *client, server, random.Random(100 * number + i), until)
                    for i, client in enumerate(CLIENTS)]
        for (action, _), job in zip(CLIENTS, jobs):
            totals[action.__name__] += job.result()
        fibers, descriptors = eventually(lambda: settle(server), lambda now: now == start,
                                         f"{start} fibers and descriptors again")
        memory.append(server.memory())
        print(f"{number:5} {server.metric('http_requests_total'):9} {fibers:7} {descriptors:12}"
              f" {memory[-1] // 1024:13}", flush=True)
    print(", ".join(f"{name} {count}" for name, count in totals.items()))
    grown = min(memory[-2:]) - max(memory[:WARM_UP_ROUNDS])
    assert grown < MEMORY_SLACK, f"memory grew by {grown // 1024} KiB"


if __name__ == "__main__":
    if len(sys.argv) != 2 or not sys.argv[1].isdecimal() or int(sys.argv[1]) < ROUNDS:
        print(f"usage: soak.py SECONDS (at least {ROUNDS})", file=sys.stderr)
        sys.exit(2)
    with contextlib.ExitStack() as stack:
        soak(target(stack), int(sys.argv[1]))
    print("flat")
