"""Clients that go away in the middle of something, and a server for them to do it to."""

import collections
import contextlib
import socket
import struct
import threading

from servers import MIB, Httpd, noise, request

UPGRADE = ("Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\n"
           "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n")
FRAGMENTS = b"\x01\x83\0\0\0\0one" b"\x89\x80\0\0\0\0" b"\x80\x83\0\0\0\0two"  # with a ping between
CHUNKS = b"5\r\nhello\r\n2000\r\n" + bytes(0x2000) + b"\r\n0\r\nX-Sum: 1\r\n\r\n"

# A head, and what follows it. Paths under /up and /far go through the gateway.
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
    (request("/far/deaf", UPGRADE), FRAGMENTS),
    (request("/far/silent"), b""),
    (request("/far/events"), b""),
    (request("/far/stalled"), b""),
]

# How the far upstream begins to answer. After that it says nothing, and ignores the gateway's FIN.
BEGINNINGS = {
    b"/far/deaf": b"HTTP/1.1 101 Go\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n",
    b"/far/silent": b"HTTP/1.1 103 Early Hints\r\n\r\n",
    b"/far/events": b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
                    b"Transfer-Encoding: chunked\r\n\r\n",
    b"/far/stalled": b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf",
}


def quiet_upstream(stack):
    """Serves BEGINNINGS, and returns its address. It holds the last 500 connections open."""
    listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
    held = collections.deque()

    def serve():
        with contextlib.suppress(OSError):
            while True:
                held.append(peer := listener.accept()[0])
                with contextlib.suppress(ConnectionError, IndexError):
                    peer.sendall(BEGINNINGS[peer.recv(4096).split()[1]])
                if len(held) > 500:
                    held.popleft().close()
        for peer in held:
            peer.close()

    thread = threading.Thread(target=serve)
    thread.start()
    stack.callback(thread.join)
    stack.callback(listener.shutdown, socket.SHUT_RDWR)
    return f"127.0.0.1:{listener.getsockname()[1]}"


def target(stack, **options):
    """A server with every route in SCRIPTS. It has its upstream in `upstream`."""
    upstream = Httpd(stack, workers=1, files={"/up": "root"})
    server = Httpd(stack, proxy={"/up": upstream.address, "/far": quiet_upstream(stack)}, **options)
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
