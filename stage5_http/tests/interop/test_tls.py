"""The OpenSSL example with curl, Chromium and Python's ssl; and the shop with PostgreSQL."""

import base64
import contextlib
import hashlib
import http.server
import json
import os
import shutil
import socket
import ssl
import subprocess
import tempfile
import threading
import unittest
from pathlib import Path

import test_browser
from servers import BUILD, MIB, PATIENCE, Case, Server, eventually, noise, request, response, run

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent.parent / "examples"
WORK = Path()


def certify(name, names, issuer="authority"):
    extensions = [f"subjectAltName={names}", "basicConstraints=CA:FALSE"] if names else []
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-subj", f"/CN={name}", "-out", WORK / f"{name}.pem", "-keyout", WORK / f"{name}.key",
        *(["-CA", WORK / f"{issuer}.pem", "-CAkey", WORK / f"{issuer}.key"] if issuer else []),
        *[word for extension in extensions for word in ("-addext", extension)])


def build(name, *sources):
    flags = run("pkg-config", "--cflags", "--libs", "openssl", "jansson", "libpq").decode().split()
    run(*os.environ.get("CC", "cc").split(), "-o", WORK / name, f"-I{BUILD}/include", *sources,
        f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lweft", *flags)


def setUpModule():
    global WORK
    WORK = Path(unittest.enterModuleContext(tempfile.TemporaryDirectory(prefix="weft-")))
    certify("authority", None, issuer=None)
    certify("stranger", None, issuer=None)
    certify("good", "DNS:localhost,IP:127.0.0.1")
    certify("misnamed", "DNS:other.test,IP:127.0.0.2")
    certify("unknown", "DNS:localhost,IP:127.0.0.1", issuer="stranger")
    tls, shop = EXAMPLES / "tls/tls_openssl.c", EXAMPLES / "shop"
    build("tls_peer", HERE / "tls_peer.c", tls)
    build("shop", shop / "main.c", shop / "routes.c", tls)
    build("test_routes", shop / "test_routes.c", shop / "routes.c")


def curl(*arguments, **options):
    return run("curl", "--disable", "--silent", "--show-error", "--max-time", PATIENCE,
               "--cacert", WORK / "authority.pem", *arguments, **options)


class Secure(Server):
    def __init__(self, stack, *command, **options):
        super().__init__(stack)
        self.start(*command, **options)
        self.port = int(self.wait_for_output(r"listening on https://.*:(\d+)/")[1])

    def stop(self):
        super().stop()
        assert self.process.returncode == 0, f"status {self.process.returncode}:\n{self.output()}"

    def url(self, target, scheme="https"):
        return super().url(target, scheme)

    def connect(self, data=b"", window=None):
        """A read fails at an end that has no close_notify."""
        context = ssl.create_default_context(cafile=WORK / "authority.pem")
        context.options &= ~ssl.OP_IGNORE_UNEXPECTED_EOF
        client = context.wrap_socket(super().connect(window=window), server_hostname="localhost",
                                     suppress_ragged_eofs=False)
        client.sendall(data)
        return client


class Upstream(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.clients.add(self.client_address)
        self.send_response(200)
        self.close_connection = self.path == "/cut"  # Python closes with no close_notify
        if not self.close_connection:
            self.send_header("Content-Length", "2")
        self.end_headers()
        self.wfile.write(b"42")

    def log_message(self, *_):
        pass


def start_upstream(stack, certificate):
    server = stack.enter_context(http.server.ThreadingHTTPServer(("127.0.0.1", 0), Upstream))
    server.clients, server.names = set(), []
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(WORK / f"{certificate}.pem", WORK / f"{certificate}.key")
    context.sni_callback = lambda _, name, __: server.names.append(name)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=[0.02]).start()
    stack.callback(server.shutdown)
    return server


def ask(*urls, trusted="authority.pem"):
    return subprocess.run([WORK / "tls_peer", "ask", trusted, *urls], capture_output=True, cwd=WORK,
                          text=True, timeout=PATIENCE)


class TlsServer(Case):
    def setUp(self):
        super().setUp()
        self.server = Secure(self.stack, WORK / "tls_peer", "serve", WORK / "good.pem",
                             WORK / "good.key")
        (self.server.folder / "index.html").write_text("<p>safe")

    def test_curl_gets_files_and_echoes_on_one_connection(self):
        content, url = noise(8 * MIB + 1), self.server.url
        (self.server.folder / "large").write_bytes(content)
        for version in ["--tlsv1.3"], ["--tls-max", "1.2"]:
            output = curl(*version, "--write-out", "%{num_connects}", url("/large"), url("/"))
            self.assertTrue(output == content + b"1<p>safe0", version)
        self.assertTrue(curl("--data-binary", "@-", url("/echo"), stdin=content) == content)

    def test_a_full_socket_and_both_kinds_of_close(self):
        content = noise(6 * MIB)
        (self.server.folder / "large").write_bytes(content)
        with self.server.connect(request("/large", "Connection: close\r\n"), 65536) as client:
            self.assertTrue(response(client) == (200, content))
            self.assertEqual(client.recv(1), b"")
        with self.server.connect(request("/")) as client:
            self.assertEqual(response(client), (200, b"<p>safe"))
            self.server.stop()
            self.assertEqual(client.recv(1), b"")

    def test_plain_text_and_vanishing_clients_do_no_harm(self):
        (self.server.folder / "large").write_bytes(noise(6 * MIB))
        with Server.connect(self.server, request("/")) as client:
            with contextlib.suppress(ConnectionResetError):
                self.assertNotIn(b"HTTP", client.recv(4096))
        for _ in range(5):
            self.server.connect(request("/large")).close()
        self.assertEqual(self.server.get("/"), (200, b"<p>safe"))

    def test_weft_as_its_own_client(self):
        done = ask(self.server.url("/"), self.server.url("/ws", "wss"))
        self.assertEqual((done.stdout, done.stderr), ("<p>safeping", ""))

    def test_chromium_loads_a_page_and_opens_a_websocket(self):
        key = run("openssl", "pkey", "-in", WORK / "good.key", "-pubout", "-outform", "der")
        pin = base64.b64encode(hashlib.sha256(key).digest()).decode()
        browser = test_browser.Browser(self.stack, [f"--ignore-certificate-errors-spki-list={pin}"])
        browser.call("/url", url=self.server.url("/"))
        self.assertEqual(browser.text("p"), "safe")
        script = """const ws = new WebSocket(arguments[0]), text = "x".repeat(500000);
                    ws.onopen = () => ws.send(text);
                    return new Promise(done =>
                        ws.onclose = ws.onmessage = e => done(e.data == text))"""
        self.assertIs(browser.run(script, self.server.url("/ws", "wss")), True)


class TlsClient(Case):
    def test_it_sends_the_name_and_keeps_its_connections(self):
        upstream = start_upstream(self.stack, "good")
        urls = [f"https://{host}:{upstream.server_port}/" for host in ("localhost", "127.0.0.1")]
        done = ask(*urls, *urls)
        self.assertEqual((done.stdout, done.stderr), ("42" * 4, ""))
        self.assertEqual(upstream.names, ["localhost", None])

    def test_it_refuses_a_wrong_name_and_an_unknown_issuer(self):
        for certificate, start, trusted, why in [
                ("misnamed", "https://localhost", "authority.pem", "hostname mismatch"),
                ("misnamed", "https://127.0.0.1", "authority.pem", "IP address mismatch"),
                ("misnamed", "wss://localhost", "authority.pem", "hostname mismatch"),
                ("unknown", "https://localhost", "authority.pem", "unable to get local issuer"),
                ("good", "https://localhost", "", "unable to get local issuer")]:
            with self.subTest(certificate=certificate, start=start):
                upstream = start_upstream(self.stack, certificate)
                done = ask(f"{start}:{upstream.server_port}/", trusted=trusted)
                self.assertEqual((done.returncode, upstream.clients), (1, set()))
                self.assertIn(why, done.stdout + done.stderr)
                self.assertIn("Key was rejected", done.stderr)

    def test_it_does_not_take_a_cut_body_for_a_whole_one(self):
        done = ask(f"https://localhost:{start_upstream(self.stack, 'good').server_port}/cut")
        self.assertEqual((done.returncode, done.stdout), (1, ""))
        self.assertIn("No data available", done.stderr)


class Shop(Case):
    @classmethod
    def setUpClass(cls):
        """Starts PostgreSQL on a Unix socket, in a folder that no other user can enter."""
        folder = cls.enterClassContext(tempfile.TemporaryDirectory(prefix="weft-"))
        user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        if user:
            shutil.chown(folder, user)

        def call(*command):
            subprocess.run([*command, "-D", "data"], cwd=folder, user=user, check=True,
                           stdout=subprocess.DEVNULL)
        call("initdb", "-U", "shop", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        call("pg_ctl", "start", "-w", "-l", "log", "-o", f"-h '' -k {folder} -p 5432 -F")
        cls.addClassCleanup(call, "pg_ctl", "stop", "-m", "immediate")
        cls.environment = {name: value for name, value in os.environ.items() if name[:2] != "PG"}
        cls.environment.update(PGHOST=folder, PGPORT="5432", PGUSER="shop", PGDATABASE="postgres")

    def sql(self, statement):
        return subprocess.run(["psql", "-XAtqc", statement], env=self.environment, check=True,
                              capture_output=True, text=True).stdout.strip()

    def start(self, under=(), pass_fds=(), **settings):
        """With one connection in the pool, each request gets what the last one left behind."""
        self.sql("DROP TABLE IF EXISTS items")
        settings = {"listen": "127.0.0.1:0", "connections": 1, "timeout": "600s",
                    "certificate": f"{WORK}/good.pem", "key": f"{WORK}/good.key",
                    "trusted": f"{WORK}/authority.pem", **settings}
        (WORK / "shop.yaml").write_text(json.dumps(settings))
        self.shop = Secure(self.stack, *under, WORK / "shop", WORK / "shop.yaml",
                           env=self.environment, pass_fds=pass_fds)
        self.tea = {"id": 1, "name": "t\u00e9 \"'); --", "price": 3}
        self.assertEqual(self.call("/items", "--data", json.dumps(self.tea)), (201, self.tea))

    def call(self, target, *arguments, **options):
        output = curl("--write-out", "%{http_code}", *arguments, self.shop.url(target), **options)
        return int(output[-3:]), json.loads(output[:-3]) if output[:1] == b"{" else None

    def await_sleeping_queries(self, count):
        eventually(lambda: self.sql("SELECT count(*) FROM pg_stat_activity"
                                    " WHERE wait_event = 'PgSleep'"),
                   lambda seen: seen == str(count), f"{count} sleeping queries")

    def test_json_an_upload_and_the_supplier(self):
        self.start(supplier=f"https://localhost:{start_upstream(self.stack, 'good').server_port}")
        eventually(lambda: self.call("/offers/1") == (200, {**self.tea, "stock": 42}), what="stock")
        self.assertEqual([self.call(f"/items/{id}")[0] for id in (1, 2, "x")], [200, 404, 400])
        self.assertEqual(self.call("/items", "--data", "[" * 5000)[0], 400)
        for size, status in (MIB, 200), (MIB + 1, 413):
            answer = self.call("/items/1/picture", "-F", "note=x", "-F", "picture=@-",
                               stdin=noise(size))
            self.assertEqual(answer[0], status)
        self.assertEqual(self.sql("SELECT md5(picture) FROM items"),
                         hashlib.md5(noise(MIB)).hexdigest())
        subprocess.run([WORK / "test_routes"], env=self.environment, check=True, timeout=PATIENCE)

    def test_it_serves_on_an_activated_socket(self):
        listener = self.stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        script = f'LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 3<&{listener.fileno()}'
        self.start(under=["bash", "-c", script, "bash"], pass_fds=[listener.fileno()])
        self.assertEqual(self.shop.port, listener.getsockname()[1])

    def test_the_request_after_one_that_timed_out(self):
        self.start(timeout="2s")
        self.assertEqual(self.call("/report?seconds=500")[0], 503)
        self.assertEqual(self.call("/items/1"), (200, self.tea))
        self.await_sleeping_queries(0)

    def test_the_request_after_one_whose_client_left(self):
        self.start()
        with self.shop.connect(request("/report?seconds=500")):
            self.await_sleeping_queries(1)
        self.assertEqual(self.call("/items/1"), (200, self.tea))
        self.await_sleeping_queries(0)

    def test_the_request_after_the_database_closed_an_idle_connection(self):
        self.start()
        self.sql("SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity"
                 " WHERE backend_type = 'client backend' AND pid != pg_backend_pid()")
        self.assertEqual(self.call("/report"), (200, {"items": 1}))
