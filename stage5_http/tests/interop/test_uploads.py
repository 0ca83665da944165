"""The upload example, with curl -F and with a form in Chromium."""

import re
import zlib
from pathlib import Path

import test_browser
from servers import BUILD, MIB, Case, Server, noise, run


class Uploads(Case):
    def setUp(self):
        super().setUp()
        self.server = Server(self.stack)
        self.server.start(BUILD / "stage5/upload", "127.0.0.1:0")
        self.server.port = int(self.server.wait_for_output(r"listening on http://.*:(\d+)/")[1])

    def file(self, name, content):
        """Makes a file. Returns its path, and the line that the server should answer with."""
        path = self.server.folder / name
        path.write_bytes(content)
        return path, f"file {name}: {len(content)} bytes, {zlib.adler32(content):08x}\n"

    def peak_memory(self):
        status = Path(f"/proc/{self.server.process.pid}/status").read_text()
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", status)[1])

    def test_curl_uploads_files_that_the_server_never_holds(self):
        large, large_line = self.file("large.bin", noise(15 * MIB))
        odd, odd_line = self.file('a "é" 100%.txt', b"\r\n--\r\n")
        before = self.peak_memory()
        for flags in [], ["-H", "Transfer-Encoding: chunked"]:
            answer = run("curl", "-sS", *flags, "-F", "note=héllo", "-F", f"files=@{large}",
                         "-F", f"files=@{odd}", self.server.url("/"))
            self.assertEqual(answer.decode(), "note: héllo\n" + large_line + odd_line)
        self.assertLess(self.peak_memory() - before, 4 * MIB)

    def test_curl_is_told_of_a_limit(self):
        fields = [word for i in range(21) for word in ("-F", f"f{i}=x")]
        self.assertEqual(run("curl", "-sS", *fields, self.server.url("/"))[:3], b"413")

    def test_a_browser_submits_the_form(self):
        first, first_line = self.file('a "é".bin', noise(3 * MIB))
        empty, empty_line = self.file("empty.txt", b"")
        browser = test_browser.Browser(self.stack)
        for files, lines in (f"{first}\n{empty}", first_line + empty_line), ("", ""):
            window = browser.open(self.server.url("/"))
            if files:
                browser.type(window, "[name=files]", files)
            browser.type(window, "[name=note]", "héllo" + test_browser.ENTER)
            browser.await_texts(window, "pre", ["note: héllo\n" + lines])
