"""Bodies that do not fit in memory, and offsets that do not fit in 32 bits."""

import http.client
import http.server
import threading
import zlib

from servers import MIB, PATIENCE, Case, Httpd, noise, report

BLOCK = noise(MIB + 7)  # an odd size, so that no buffer's size is a period of the body
BLOCKS = 1024
SIZE = BLOCKS * len(BLOCK)


def checksum(reader):
    """Reads SIZE bytes, or as many as there are."""
    size = crc = 0
    while size < SIZE and (part := reader.read(min(MIB, SIZE - size))):
        size, crc = size + len(part), zlib.crc32(part, crc)
    return f"{size} {crc}"


def right_checksum():
    crc = 0
    for _ in range(BLOCKS):
        crc = zlib.crc32(BLOCK, crc)
    return f"{SIZE} {crc}"


class Upstream(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response_only(200)
        self.end_headers()  # with no length, so the gateway has to make chunks
        for _ in range(BLOCKS):
            self.wfile.write(BLOCK)

    def do_PUT(self):
        text = checksum(self.rfile)
        self.send_response_only(200)
        self.end_headers()
        self.wfile.write(text.encode())


class Large(Case):
    def client(self, server):
        client = http.client.HTTPConnection("127.0.0.1", server.port, timeout=PATIENCE)
        self.stack.callback(client.close)
        return client

    def test_a_gibibyte_each_way_through_the_gateway(self):
        upstream = self.stack.enter_context(
            http.server.ThreadingHTTPServer(("127.0.0.1", 0), Upstream))
        threading.Thread(target=upstream.serve_forever, daemon=True).start()
        self.stack.callback(upstream.shutdown)
        server = Httpd(self.stack, proxy={"/up": f"127.0.0.1:{upstream.server_port}"})
        client, before, right = self.client(server), server.memory(), right_checksum()

        client.request("PUT", "/up", [BLOCK] * BLOCKS, {"Content-Length": SIZE})
        self.assertEqual(client.getresponse().read().decode(), right)
        client.request("GET", "/up")
        answer = client.getresponse()
        self.assertEqual(checksum(answer), right)
        self.assertEqual(answer.read(), b"")

        grown = server.memory("VmHWM") - before
        self.assertLess(grown, 4 * MIB)
        report(f"peak {grown // 1024:+} KiB")

    def test_ranges_of_a_file_over_4_gibibytes(self):
        server = Httpd(self.stack)
        start = (1 << 32) - 1000
        with open(server.root / "huge", "wb") as file:
            file.seek(start)
            file.write(BLOCK)
        size, client = start + len(BLOCK), self.client(server)

        client.request("HEAD", "/static/huge")
        with client.getresponse() as answer:
            self.assertEqual(answer.headers["Content-Length"], str(size))
        for asked, first, last in [(f"{start}-", start, size - 1), ("-100", size - 100, size - 1),
                                   (f"{start}-{start + 2000}", start, start + 2000),
                                   (f"{1 << 32}-", 1 << 32, size - 1)]:
            client.request("GET", "/static/huge", headers={"Range": f"bytes={asked}"})
            answer = client.getresponse()
            self.assertEqual((answer.status, answer.headers["Content-Range"]),
                             (206, f"bytes {first}-{last}/{size}"))
            self.assertTrue(answer.read() == BLOCK[first - start:last - start + 1], asked)
