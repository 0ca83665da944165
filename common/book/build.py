"""Usage: build.py BUILD

Builds the site BUILD/book with MkDocs. Run from the top folder. The pages are written for the
repository, so a copy of each is first fitted to MkDocs in BUILD/book-work. Each source file that a
page links to becomes a page of its own.
"""

import html
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote

from pages import blocks, find_pages, is_public

HERE = Path("common/book")
IMAGES = {".svg", ".png", ".jpg"}

# Code in backticks comes first, so that what looks like a link inside it is left alone.
LINK = re.compile(r"(?P<ticks>`+).*?(?P=ticks)|(?P<text>!?\[[^]]*\])\((?P<target>[^) ]*)\)", re.S)
LISTING = re.compile(r"<!-- listing: (\S+)(?: (\S+))? -->")
LIST_ITEM = re.compile(r"([-*]|\d+\.) ")


class Book:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.pages = [page for page in find_pages(Path(".")) if is_public(page)]
        self.sources: set[Path] = set()

    def write(self, path: Path, text: str) -> None:
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text, encoding="utf-8")

    def place_of(self, path: Path) -> Path:
        """Where a file or folder of the repository is in the book. Adds it if it is not there."""
        if path in self.pages:
            return path
        if path.suffix in IMAGES:
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, self.folder / path)
            return path
        # MkDocs leaves out names that begin with a dot.
        place = Path("source", re.sub(r"(^|/)\.", r"\1_", f"{path}.html"))
        if path not in self.sources:
            self.sources.add(path)
            self.write(place, self.source_page(path, place))
        return place

    def source_page(self, path: Path, place: Path) -> str:
        if path.is_dir():
            body = "".join(
                f'<p><a href="{os.path.relpath(self.place_of(entry), place.parent)}">'
                f"{html.escape(entry.name)}</a></p>"
                for entry in sorted(path.iterdir())
                if is_public(entry) and entry not in self.pages and entry.name != "__pycache__"
            )
        else:
            body = highlight_file(path)
        top = os.path.relpath(".", place.parent)
        template = (HERE / "source.html").read_text(encoding="utf-8")
        return template.format(title=html.escape(str(path)), top=top, body=body)

    def fit_link(self, page: Path, link: re.Match[str]) -> str:
        if link["ticks"] or re.match(r"[a-z]+:|#", link["target"]):
            return link[0]
        name, mark, anchor = link["target"].partition("#")
        path = Path(os.path.normpath(page.parent / unquote(name)))
        if not is_public(path):
            return link["text"].strip("![]")
        if not path.exists() or path.parts[:1] == ("..",):
            sys.exit(f"{page}: broken link: {link['target']}")
        return f"{link['text']}({os.path.relpath(self.place_of(path), page.parent)}{mark}{anchor})"

    def listing_title(self, page: Path, listing: re.Match[str]) -> str:
        path, name = Path(listing[1]), listing[2]
        if not path.is_file():
            sys.exit(f"{page}: the file of a listing is missing: {path}")
        target = os.path.relpath(self.place_of(path), page.parent)
        if name:
            target += f"#L-{line_of(name, path)}"
        return f'\n<p class="listing"><a href="{target}">{path}</a></p>\n'

    def fit_page(self, page: Path) -> str:
        parts, in_list = [], False
        for block in blocks(page.read_text(encoding="utf-8-sig")):
            lines = block.lines
            indent = len(lines[0]) - len(lines[0].lstrip())
            if block.language is None:
                lines, in_list = fit_lists(lines, in_list)
                text = LINK.sub(lambda link: self.fit_link(page, link), "\n".join(lines))
                text = LISTING.sub(lambda listing: self.listing_title(page, listing), text)
                parts.append(text.replace("<details>", '<details markdown="1">'))
            else:
                in_list = in_list and indent > 0
                parts.append("\n".join(" " * (4 - indent) * in_list + line for line in lines))
        return "\n".join(parts) + "\n"

    def contents(self) -> list[dict[str, list[dict[str, str]]]]:
        parts: dict[str, list[dict[str, str]]] = {}
        left = list(self.pages)
        for line in (HERE / "contents.txt").read_text(encoding="utf-8").splitlines():
            pattern, _, title = (word.strip() for word in line.partition("|"))
            if pattern.startswith("["):
                part = parts.setdefault(pattern.strip("[]"), [])
            elif pattern and not pattern.startswith("#"):
                found = [page for page in left if Path("/", page).match("/" + pattern)]
                if not found:
                    sys.exit(f"{HERE}/contents.txt: {pattern} is no page, or is named twice")
                part += [{title or title_of(page): str(page)} for page in found]
                left = [page for page in left if page not in found]
        for page in left:
            print(f'{page} is not in {HERE}/contents.txt, so it goes under "More pages"')
            parts.setdefault("More pages", []).append({title_of(page): str(page)})
        return [{name: pages} for name, pages in parts.items()]


def fit_lists(lines: list[str], in_list: bool) -> tuple[list[str], bool]:
    """MkDocs wants an empty line before a list, and four spaces before all that is inside one."""
    fitted: list[str] = []
    for line in lines:
        if LIST_ITEM.match(line):
            if fitted and not in_list and not re.match(r"([2-9]|\d\d+)\.", line):
                fitted.append("")
            in_list = True
        elif line.startswith(" "):
            line = re.sub(r"^ {2,3}(?=\S)", "    ", line) if in_list else line
        elif line and not fitted:
            in_list = False
        fitted.append(line)
    return fitted, in_list


def title_of(page: Path) -> str:
    heading = re.search(r"^# +(.*\S)", page.read_text(encoding="utf-8-sig"), re.M)
    title = heading[1].replace("`", "") if heading else page.stem
    if task := re.match(r"stage(\d)\w+/lab/(\d)-", str(page)):
        return f"{task[1]}.{task[2]} " + title.removeprefix("Hints: ")
    return title


def line_of(name: str, path: Path) -> int:
    """The line on which a top-level item of C begins: its definition if the file has one."""
    lines = path.read_text(encoding="utf-8").splitlines()
    begins = re.compile(rf"(?=[A-Za-z_#])[^=]*\b{name}\b( \{{|[(,)])|#define {name}\b")
    found = [number for number, line in enumerate(lines, 1) if begins.match(line)]
    return min(found, key=lambda number: lines[number - 1].endswith(";"), default=1)


def highlight_file(path: Path) -> str:
    from pygments import formatters, highlight, lexers, util

    try:
        lexer = lexers.get_lexer_for_filename(path.name)
    except util.ClassNotFound:
        lexer = lexers.get_lexer_by_name("text")
    lexer.stripnl = False
    formatter = formatters.HtmlFormatter(linenos="inline", linespans="L")
    return str(highlight(path.read_text(encoding="utf-8", errors="replace"), lexer, formatter))


def source_style() -> str:
    from pygments import formatters

    light, dark = (
        formatters.HtmlFormatter(style=style).get_token_style_defs(".highlight")
        for style in ("default", "github-dark")
    )
    return "".join(
        f"@media (prefers-color-scheme: {scheme}) {{\n" + "\n".join(rules) + "\n}\n"
        for scheme, rules in (("light", light), ("dark", dark))
    )


def write_search_script(site: Path) -> None:
    """See theme/main.html. The theme looks in `__search` before it fetches anything."""
    index = (site / "search/search_index.json").read_text(encoding="utf-8")
    worker = next(site.glob("assets/javascripts/workers/search*.js")).read_text(encoding="utf-8")
    (site / "search/search.js").write_text(
        f"var __search = {{index: Promise.resolve({index}),\n"
        f"worker: URL.createObjectURL(new Blob([{json.dumps(worker)}]))}};\n",
        encoding="utf-8",
    )


def main() -> None:
    if len(sys.argv) != 2:
        print(__doc__, file=sys.stderr)
        sys.exit(2)
    if not shutil.which("mkdocs"):
        sys.exit("the book needs the packages mkdocs, mkdocs-material and python3-pymdownx")
    work, site = Path(sys.argv[1], "book-work"), Path(sys.argv[1], "book")
    shutil.rmtree(work, ignore_errors=True)
    shutil.copytree(HERE / "theme", work / "theme")

    book = Book(work / "pages")
    settings = (HERE / "mkdocs.yml").read_text(encoding="utf-8")
    settings += f"\nnav: {json.dumps(book.contents())}\n"
    (work / "mkdocs.yml").write_text(settings, encoding="utf-8")
    for page in book.pages:
        book.write(page, book.fit_page(page))
    book.write(Path("source.css"), source_style())

    result = subprocess.run(["mkdocs", "build", "--strict"], cwd=work, capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(result.stdout + result.stderr + "MkDocs could not build the book")
    write_search_script(site)
    (site / "404.html").unlink()  # its links work only at the root of a server
    print(f"{len(book.pages)} pages and {len(book.sources)} sources: open {site}/index.html")


if __name__ == "__main__":
    main()
