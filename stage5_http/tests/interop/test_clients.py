"""curl, ab and wrk."""

import re

from servers import HELLO, MIB, PATIENCE, Case, Httpd, noise, run


def curl(*arguments, **options):
    return run("curl", "--disable", "--silent", "--show-error", *arguments, **options)


class Clients(Case):
    def setUp(self):
        super().setUp()
        self.server = Httpd(self.stack)
        self.url = self.server.url

    def test_curl_reuses_its_connection(self):
        output = curl("--write-out", " %{num_connects}\n", self.url("/hello"), self.url("/hello"))
        self.assertEqual(output, HELLO + b" 1\n" + HELLO + b" 0\n")

    def test_curl_reads_a_stream(self):
        lines = b"".join(b"chunk %d\n" % i for i in range(5000))
        for version in "--http1.0", "--http1.1", "--http2":
            self.assertEqual(curl(version, self.url("/stream?n=5000")), lines, version)

    def test_curl_uploads(self):
        body = noise(3 * MIB)
        for how in ["--data-binary", "@-"], ["--upload-file", "-"]:  # the second sends chunks
            output = curl(*how, "--header", "Expect: 100-continue", "--expect100-timeout", PATIENCE,
                          "--include", self.url("/echo"), stdin=body)
            self.assertTrue(output.startswith(b"HTTP/1.1 100 "), output[:100])
            self.assertTrue(output.endswith(b"\r\n\r\n" + body), how)

    def test_curl_hears_that_its_upload_is_too_large(self):
        status = curl("--data-binary", "@-", "--header", "Expect:", "--output", "/dev/null",
                      "--write-out", "%{http_code}", self.url("/echo"), stdin=bytes(17 * MIB))
        self.assertEqual(status, b"413")

    def test_curl_resumes_and_revalidates(self):
        content, copy, tag = noise(MIB), self.server.folder / "copy", self.server.folder / "tag"
        (self.server.root / "a é.bin").write_bytes(content)
        copy.write_bytes(content[:1000])
        common = "--output", copy, "--write-out", "%{http_code}", self.url("/static/a%20%C3%A9.bin")
        self.assertEqual(curl("--continue-at", "-", "--etag-save", tag, *common), b"206")
        self.assertTrue(copy.read_bytes() == content)
        self.assertEqual(curl("--etag-compare", tag, *common), b"304")

    def ab(self, *flags):
        output = run("ab", "-n5000", "-c100", f"-s{PATIENCE}", *flags, self.url("/hello")).decode()
        self.assertRegex(output, r"Complete requests: +5000\nFailed requests: +0\n")
        self.assertRegex(output, rf"HTML transferred: +{5000 * len(HELLO)} bytes")
        self.assertNotIn("Non-2xx", output)
        return output

    def test_ab(self):
        self.ab()

    def test_ab_with_keep_alive(self):
        self.assertRegex(self.ab("-k"), r"Keep-Alive requests: +5000\n")

    def test_wrk_with_1000_connections(self):
        output = run("wrk", "-t1", "-c1000", "-d3s", f"--timeout={PATIENCE}s",
                     self.url("/hello")).decode()
        self.assertNotRegex(output, "Socket errors|Non-2xx")
        self.assertGreaterEqual(int(re.search(r"(\d+) requests in", output)[1]), 1000)
        self.assertGreater(self.server.metric("connections_accepted_total"), 1000)
