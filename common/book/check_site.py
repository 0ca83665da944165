"""Usage: check_site.py SITE

Fails if a link in the site leads to no file or no anchor, if a page or a style sheet loads anything
from outside the site, if Markdown was left as text, or if an instructor's page got in.
"""

import os
import re
import sys
from html.parser import HTMLParser
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pages import INSTRUCTOR_ONLY

STYLE_ASSET = re.compile(r"""(?:url\(|@import +(?=["']))["']?([^"')]*)""")
RAW_MARKDOWN = re.compile(r"\]\([^ )]+\)|```|\| --- \||\*\*\w")


class File(HTMLParser):
    """The anchors, links and assets of a page, a drawing or a style sheet."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.anchors: set[str] = set()
        self.links: set[str] = set()
        self.assets: set[str] = set()
        self.raw: list[str] = []
        self.code_depth = 0
        text = path.read_text(encoding="utf-8")
        if path.suffix == ".css":
            self.add_style(text)
        else:
            self.feed(text)

    def add_style(self, text: str) -> None:
        self.assets.update(STYLE_ASSET.findall(re.sub(r'url\("data:[^"]*"\)', "", text)))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.code_depth += tag in ("code", "pre", "script", "style")
        for name, value in attrs:
            if value is None:
                continue
            if name == "id" or (tag, name) == ("a", "name"):
                self.anchors.add(value)
            elif name in ("href", "xlink:href", "src", "srcset", "data", "poster"):
                (self.links if tag == "a" else self.assets).add(value)
            elif name == "style":
                self.add_style(value)

    def handle_endtag(self, tag: str) -> None:
        self.code_depth -= tag in ("code", "pre", "script", "style")

    def handle_data(self, data: str) -> None:
        if self.lasttag == "style" and self.code_depth:
            self.add_style(data)
        elif not self.code_depth:
            self.raw += RAW_MARKDOWN.findall(data)


def problems(site: Path) -> list[str]:
    present = set(site.rglob("*"))
    files = {path: File(path) for path in present if path.suffix in (".html", ".svg", ".css")}
    found = [f"{path}: is for instructors" for path in present if str(INSTRUCTOR_ONLY) in str(path)]
    if site / "index.html" not in files:
        found.append(f"{site}: has no index.html")
    for path, file in sorted(files.items()):
        found += [f"{path}: Markdown was left as text: {text}" for text in file.raw]
        for address in sorted(file.links | file.assets):
            url = urlsplit(address)
            target = Path(os.path.normpath(path.parent / unquote(url.path))) if url.path else path
            if url.scheme or url.netloc:
                if address in file.assets and url.scheme != "data":
                    found.append(f"{path}: loads an outside asset: {address}")
            elif target not in present:
                found.append(f"{path}: broken link: {address}")
            elif url.fragment and target in files:
                if unquote(url.fragment) not in files[target].anchors:
                    found.append(f"{path}: no such anchor: {address}")
    return found


if __name__ == "__main__":
    if len(sys.argv) != 2:
        print(__doc__, file=sys.stderr)
        sys.exit(2)
    if report := problems(Path(os.path.normpath(sys.argv[1]))):
        sys.exit("\n".join(report))
    print("every link in the book leads somewhere, and it loads nothing from outside")
