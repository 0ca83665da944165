"""Tests that the book's checks fail when they should. Run from the top folder."""

import sys
import tempfile
import unittest
from pathlib import Path

sys.path.insert(0, "common/book")
from build import fit_lists
from check_commands import check_names
from check_site import problems
from sessions import Mismatch, matches, run_session


class InAFolder(unittest.TestCase):
    def folder(self, files):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        return folder


class Site(InAFolder):
    def test_a_sound_site_passes(self):
        page = '<h1 id="a"></h1><a href="#a"></a><a href="https://example.org/"></a><code>](x)</code>'
        self.assertEqual(problems(self.folder({"index.html": page})), [])

    def test_each_fault_is_named(self):
        for name, text, message in [
            ("a.html", '<a href="b.html">', "broken link"),
            ("a.html", '<img src="b.svg">', "broken link"),
            ("a.html", '<a href="index.html#b">', "no such anchor"),
            ("a.html", '<script src="https://example.org/b.js"></script>', "outside asset"),
            ("a.html", '<link href="//example.org/b.css">', "outside asset"),
            ("a.css", "a { background: url(https://example.org/b.png) }", "outside asset"),
            ("a.css", '@import "https://example.org/b.css";', "outside asset"),
            ("a.html", "<p>[a](b.md)</p>", "left as text"),
            ("docs/instructor/a.html", "", "for instructors"),
        ]:
            with self.subTest(text):
                self.assertIn(message, "".join(problems(self.folder({"index.html": "", name: text}))))

    def test_lists_are_fitted(self):
        fitted, _ = fit_lists(["text", "- a", "  - b"], False)
        self.assertEqual(fitted, ["text", "", "- a", "    - b"])


class Sessions(InAFolder):
    def test_what_may_differ(self):
        self.assertTrue(matches(["a ... c", "...", "in 21 ms"], "a  b c\nd\ne\nin 7 ms\n"))

    def test_what_may_not(self):
        for output in "", "2 in 7 ms\n", "1 in 7 ms\nmore\n", "more\n1 in 7 ms\n":
            self.assertFalse(matches(["1 in 21 ms"], output), output)

    def test_a_session_that_is_untrue_fails(self):
        for lines in ["$ echo a", "b"], ["$ false"], ["$ echo a"], ["a"], ["$ echo a &", "b"]:
            with self.subTest(lines), self.assertRaises(Mismatch):
                run_session(lines, self.folder({}))


class Names(InAFolder):
    def lacks(self, page):
        home = self.folder({"Makefile": "here:\n", "a.md": page})
        places = {"repository": [self.folder({"Makefile": "there:\n"})], "folder": [], "handout": []}
        return [name for _, name in check_names(Path("a.md"), home, places)]

    def test_a_name_must_exist_where_the_reader_is(self):
        page = "`make here` `make there` `build/stage1/x`\n\n```sh\nmake here && make here STEP=1.9\n```\n"
        self.assertEqual(self.lacks(page), ["make there", "build/stage1/x", "STEP=1.9"])

    def test_another_place_holds_for_its_section(self):
        page = "## A\n\nIn the repository, `make there` or `make none`.\n\n## B\n\n`make there`\n"
        self.assertEqual(self.lacks(page), ["make none", "make there"])


unittest.main()
