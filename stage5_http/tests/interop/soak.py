"""Usage: soak.py SECONDS

Mixed traffic, reloads, and slow and vanishing clients. After each of ten rounds the clients leave,
and the server must hold the fibers and descriptors that it began with, and no more memory than
early on."""

import contextlib
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from servers import HELLO, MIB, Httpd, eventually, noise, request, response
from vanishing import FRAGMENTS, UPGRADE, settle, target, vanish

ROUNDS, WARM_UP_ROUNDS = 10, 3
MEMORY_SLACK = MIB

BODY = noise(100000)
LONG, SIP = noise(500000), 20000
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


def idle(server, seeded):
    visit(server, seeded, pause=1.1)


def websocket_gateway(stack, upstream):
    """A second server, which forwards /ws. A file of that name in its site hides its own echo."""
    site = upstream.folder / "site"
    site.mkdir()
    (site / "ws").touch()
    gateway = Httpd(stack, site=str(site), proxy={"/ws": upstream.address})
    gateway.upstream = upstream
    return gateway


def settle_both(server):
    """The sums of their fibers and of their descriptors."""
    return tuple(map(sum, zip(settle(server.front), settle(server))))


def connect_websocket(server, seeded, **options):
    """The echo of the server itself, or the same through a gateway in front of it."""
    return seeded.choice([server, server.front]).connect(request("/ws", UPGRADE), **options)


def read_head(reader, status):
    assert reader.readline().startswith(b"HTTP/1.1 %d " % status)
    while reader.readline().strip():
        pass


def talk(server, seeded):
    with connect_websocket(server, seeded) as client, client.makefile("rb") as reader:
        read_head(reader, 101)
        client.sendall(FRAGMENTS + b"\x88\x82\0\0\0\0\x03\xe8")
        assert reader.read() == b"\x8a\x00" b"\x81\x06onetwo" b"\x88\x02\x03\xe8"


def sip(reader, expected, seeded):
    """Reads in small parts with pauses. One time in three it leaves half way."""
    for start in range(0, len(expected) // seeded.choice([1, 1, 2]), SIP):
        assert reader.read(min(SIP, len(expected) - start)) == expected[start:start + SIP]
        time.sleep(0.02)


def crawl(server, seeded):
    asked = request("/up/large", f"Range: bytes=-{len(LONG)}\r\n")
    with server.connect(asked, window=4096) as client, client.makefile("rb") as reader:
        read_head(reader, 206)
        sip(reader, bytes(len(LONG)), seeded)


def mumble(server, seeded):
    """Sends a long message and a ping, and is slow to take the echo and the pong behind it."""
    size = len(LONG).to_bytes(8)
    with connect_websocket(server, seeded, window=4096) as client, client.makefile("rb") as reader:
        read_head(reader, 101)
        client.sendall(b"\x82\xff" + size + bytes(4) + LONG + b"\x89\x80" + bytes(4))
        sip(reader, b"\x82\x7f" + size + LONG + b"\x8a\x00", seeded)


def reload(server, _):
    server.reload()


# What each thread does, and its pause after each time.
CLIENTS = [(visit, 0.01)] * 3 + [(vanish, 0.01)] * 2 + [
    (idle, 0), (talk, 0.05), (crawl, 0), (mumble, 0), (reload, 0.2)]


def repeat(action, pause, server, seeded, until):
    count = 0
    while time.monotonic() < until:
        action(server, seeded)
        count += 1
        time.sleep(pause)
    return count


def soak(server, seconds):
    totals = dict.fromkeys([action.__name__ for action, _ in CLIENTS], 0)
    start, memory = settle_both(server), []
    print("round  requests  fibers  descriptors  memory (KiB)")
    for number in range(1, ROUNDS + 1):
        until = time.monotonic() + seconds / ROUNDS
        with ThreadPoolExecutor(len(CLIENTS)) as pool:
            jobs = [pool.submit(repeat, *client, server, random.Random(100 * number + i), until)
                    for i, client in enumerate(CLIENTS)]
        for (action, _), job in zip(CLIENTS, jobs):
            totals[action.__name__] += job.result()
        fibers, descriptors = eventually(lambda: settle_both(server), lambda now: now == start,
                                         f"{start} fibers and descriptors again")
        memory.append(server.memory() + server.front.memory())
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
        main = target(stack)
        main.front = websocket_gateway(stack, main)
        soak(main, int(sys.argv[1]))
    print("flat")
