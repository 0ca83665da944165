"""Clients that go away in the middle of something, and a server for them to do it to."""

import contextlib
import socket
import struct

from servers import MIB, Httpd, noise, request

UPGRADE = ("Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
           "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n")
FRAGMENTS = b"\x01\x83\0\0\0\0one" b"\x89\x80\0\0\0\0" b"\x80\x83\0\0\0\0two"  # with a ping between
CHUNKS = b"5\r\nhello\r\n2000\r\n" + bytes(0x2000) + b"\r\n0\r\nX-Sum: 1\r\n\r\n"

# A head, and what follows it. Paths under /up go through the gateway.
SCRIPTS = [
    (request("/hello"), request("/hello") * 3),
    (request("/sleep?ms=2"), request("/hello")),
    (request("/stream?n=5000"), b""),
    (request("/static/small"), b""),
    (request("/static/large"), b""),
    (request("/echo", "Content-Length: 40000\r\nExpect: 100-continue\r\n", "POST"), bytes(40000)),
    (request("/echo", "Transfer-Encoding: chunked\r\n", "POST"), CHUNKS),
    (request("/echo", "Content-Length: 99999999\r\n", "POST"), bytes(1000)),
    (request("/ws", UPGRADE), FRAGMENTS),
    (request("/chat", UPGRADE), FRAGMENTS),
    (request("/up/small"), request("/hello")),
    (request("/up/large"), b""),
    (request("/up/small", "Transfer-Encoding: chunked\r\n", "POST"), CHUNKS),
]


def target(stack, **options):
    """A server with every route in SCRIPTS. It has its upstream in `upstream`."""
    upstream = Httpd(stack, workers=1, files={"/up": "root"})
    server = Httpd(stack, proxy={"/up": upstream.address}, **options)
    server.upstream = upstream
    for each in server, upstream:
        (each.root / "small").write_bytes(noise(4096))
        each.sparse_file("large", 64 * MIB)
    return server


def vanish(server, random):
    """Follows a script up to some byte, or to the start of the answer. Then closes or resets."""
    head, rest = random.choice(SCRIPTS)
    with server.connect(window=4096) as client, contextlib.suppress(ConnectionError):
        stage = random.randrange(3)
        if stage == 0:
            client.sendall(head[:random.randrange(len(head))])
        elif stage == 1:
            client.sendall(head + rest[:random.randint(0, len(rest))])
        else:
            client.sendall(head + rest)
            client.recv(random.randint(1, 4096))
        if random.random() < 0.5:
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))


def settle(server):
    """Waits for the clients to be gone, and has a reload close the gateway's kept connections."""
    server.await_metric("connections_open", 1)
    server.reload()
    server.upstream.await_metric("connections_open", 1)
    return server.at_rest()
