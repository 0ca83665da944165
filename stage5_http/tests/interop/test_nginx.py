"""nginx in front of Weft, and behind it."""

import asyncio
import contextlib
import http.client
import socket

import websockets

from servers import BUILD, HELLO, MIB, PATIENCE, Case, Httpd, Server, noise, request, response, run

CONFIG = """
daemon off; master_process off; pid nginx.pid; error_log stderr notice;
events {}
http {
    access_log off;
    client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
    uwsgi_temp_path temp; scgi_temp_path temp;
    client_max_body_size 16m;
    %s
    server { listen 127.0.0.1:%d; %s }
}
"""

# As in docs/gateway.md, less TLS.
FRONT_HTTP = """
upstream weft { server %s; server %s; keepalive 64; }
map $http_upgrade $weft_connection { default upgrade; "" ""; }
"""
FRONT_SERVER = """
location / {
    proxy_pass http://weft;
    proxy_http_version 1.1;
    proxy_set_header Host $http_host;
    proxy_set_header Upgrade $http_upgrade;
    proxy_set_header Connection $weft_connection;
    proxy_buffering off;
}
"""

BEHIND_SERVER = """
root .;
location /up/who { return 200 "$server_port $connection"; }
location /up/fields { return 200 "$http_via|$http_x_forwarded_for|$http_x_hop|$http_x_end"; }
location /up/files { dav_methods PUT; create_full_put_path on; }
location /up/chunks { ssi on; ssi_types *; alias up/files; }
"""


class Nginx(Server):
    def __init__(self, stack, server, upstreams=""):
        super().__init__(stack)
        # nginx cannot listen on port 0. A socket that is only bound keeps a free port for it.
        holder = stack.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        self.port = holder.getsockname()[1]
        self.address = f"127.0.0.1:{self.port}"
        (self.folder / "nginx.conf").write_text(CONFIG % (upstreams, self.port, server))
        self.start("nginx", "-p", self.folder, "-c", "nginx.conf", "-e", "stderr")
        self.wait_for_output("using the .* event method")  # said once its sockets listen


class InFront(Case):
    def setUp(self):
        super().setUp()
        self.wefts = Httpd(self.stack), Httpd(self.stack)
        self.nginx = Nginx(self.stack, FRONT_SERVER,
                           FRONT_HTTP % tuple(weft.address for weft in self.wefts))

    def test_requests_share_kept_connections(self):
        for _ in range(100):
            self.assertEqual(self.nginx.get("/hello"), (200, HELLO))
        for weft in self.wefts:
            self.assertGreaterEqual(weft.metric("http_requests_total"), 50)
            self.assertLess(weft.metric("connections_accepted_total"), 10)

    def test_bodies_pass(self):
        body = noise(2 * MIB)
        head = request("/echo", f"Content-Length: {len(body)}\r\n", "POST")
        with self.nginx.connect(head + body) as client:
            self.assertTrue(response(client) == (200, body))
        self.assertEqual(self.nginx.get("/stream?n=2"), (200, b"chunk 0\nchunk 1\n"))

    def test_a_websocket_passes(self):
        async def talk():
            async with websockets.connect(self.nginx.url("/chat", "ws"), origin=self.nginx.url(""),
                                          open_timeout=PATIENCE) as peer:
                await peer.send("hello")
                return await peer.recv()
        self.assertEqual(asyncio.run(asyncio.wait_for(talk(), PATIENCE)), "guest 1: hello")

    def test_one_weft_stops_unnoticed(self):
        for i in range(200):
            if i == 50:
                self.wefts[0].process.terminate()
            self.assertEqual(self.nginx.get("/sleep?ms=1"), (200, b"slept 1 ms\n"))
        self.wefts[0].process.wait(PATIENCE)


class Behind(Case):
    def setUp(self):
        super().setUp()
        self.nginxes = Nginx(self.stack, BEHIND_SERVER), Nginx(self.stack, BEHIND_SERVER)
        first, second = (nginx.address for nginx in self.nginxes)
        self.weft = Httpd(self.stack, workers=1,
                          proxy={"/up": first, "/up/who": f"{first},{second}"})

    def test_upstreams_take_turns_on_kept_connections(self):
        answers = [self.weft.get("/up/who") for _ in range(20)]
        self.assertNotEqual(answers[0], answers[1])
        self.assertEqual(answers, answers[:2] * 10)

    def test_a_dead_upstream_is_passed_over(self):
        self.assertEqual([self.weft.get("/up/who")[0] for _ in range(2)], [200] * 2)
        self.nginxes[0].stop()
        self.assertEqual([self.weft.get("/up/who")[0] for _ in range(4)], [200] * 4)

    def test_hop_by_hop_fields_are_dropped(self):
        answer = self.weft.get("/up/fields", "Connection: X-Hop\r\nX-Hop: 1\r\nX-End: 2\r\n")
        self.assertEqual(answer, (200, b"1.1 weft|127.0.0.1||2"))

    def test_bodies_pass(self):
        body = noise(MIB).hex().encode()
        client = http.client.HTTPConnection("127.0.0.1", self.weft.port, timeout=PATIENCE)
        with contextlib.closing(client):
            client.request("PUT", "/up/files/a", iter([body[:1000], body[1000:]]))  # in chunks
            self.assertEqual(client.getresponse().status, 201)
        self.assertEqual(self.weft.get("/up/files/a", "Range: bytes=5-9\r\n"), (206, body[5:10]))
        for target in "/up/files/a", "/up/chunks/a":
            self.assertTrue(self.weft.get(target) == (200, body), target)
            self.assertTrue(run(BUILD / "stage5/fetch", self.nginxes[0].url(target)) == body)
