"""Usage: check_commands.py PATTERN

Checks the commands in the pages whose path matches, in each place where a reader can stand: the
repository, the folder of `make start`, and each lab's handout. Run from the top folder.

- Every make target and every program in build/ that a page names must exist in that place. If it is
  meant for another, the text must have said so since the last heading: see PLACE_WORDS.
- The `console` blocks are run (sessions.py): those of the lessons and primers in a student's folder
  that holds the reference mini, and those of the tours in the repository.
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from fnmatch import fnmatch
from functools import cache
from pathlib import Path
from typing import Iterator

from pages import Block, blocks, find_pages
from sessions import Mismatch, run_session

REPOSITORY = Path(".")
PLACE_WORDS = {
    "repository": r"repository|checkout",
    "folder": r"student's\s+folder|first\s+round|my-weft",
    "handout": r"handout",
}
MAKE = re.compile(r"(?:^|[;&|(] *|: |sudo )make((?: +(?:[^ ;&|#)'\"]|'[^']*'|\"[^\"]*\")+)+)")
PROGRAM = re.compile(r"(?<![\w/.$-])build/(?:stage\d|bin)/[\w/-]+(?:\.so)?(?![\w/.*-])")
MAKE_WORD = re.compile(r"(?:[^ '\"]|'[^']*'|\"[^\"]*\")+")


def make(folder: Path, *arguments: str) -> None:
    result = subprocess.run(["make", *arguments], cwd=folder, capture_output=True, text=True)
    if result.returncode != 0:
        sys.exit(f"{result.stdout}{result.stderr}make {' '.join(arguments)} failed in {folder}")


@cache
def targets(folder: Path, mini: bool) -> set[str]:
    """All that make can build there, from its printed rules."""
    command = ["make", "--print-data-base", "--question", "no-such-goal", *["MINI=1"] * mini]
    rules = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
    return set(re.findall(r"(?<!# Not a target:\n)^([\w/.-]+):(?!=)", rules, re.M))


def lacking(command: str, folder: Path) -> Iterator[str]:
    """What the command names that the folder does not have."""
    for arguments in MAKE.findall(command):
        words = MAKE_WORD.findall(arguments)
        if "-C" in words:
            continue
        options = dict(word.split("=", 1) for word in words if "=" in word)
        mini = bool({"MINI", "STEP"} & options.keys()) or "compare" in words
        for goal in words:
            if re.fullmatch(r"[a-z][a-z0-9-]*", goal) and goal not in targets(folder, mini):
                yield f"make {goal}"
        for option, pattern in ("EXAMPLE", "stage*/examples/{}.c"), ("STEP", "stage{}_*/steps/{}-*"):
            value = options.get(option, "")
            if re.fullmatch(r"[a-z_]+" if option == "EXAMPLE" else r"\d\.\d", value):
                if not any(folder.glob(pattern.format(*value.split(".")))):
                    yield f"{option}={value}"
    yield from (name for name in PROGRAM.findall(command) if name not in targets(folder, False))


def commands_in(block: Block) -> list[str]:
    if block.language is None:
        return [" ".join(code.split()) for code in re.findall(r"`([^`]+)`", "\n".join(block.lines))]
    if block.language == "console":
        return [line.removeprefix("$ ") for line in block.lines if line.startswith("$ ")]
    return [line.strip() for line in block.lines[1:-1]] if block.language == "sh" else []


def check_names(page: Path, home: Path, places: dict[str, list[Path]]) -> Iterator[tuple[int, str]]:
    said = ""
    for block in blocks((home / page).read_text(encoding="utf-8")):
        said = ("" if block.lines[0].startswith("#") else said) + "\n".join(block.lines)
        named = [name for name, words in PLACE_WORDS.items() if re.search(words, said, re.I)]
        others = [folder for name in named for folder in places[name]]
        for command in commands_in(block):
            for name in lacking(command, home):
                if all(name in lacking(command, folder) for folder in others):
                    yield block.number, name


def is_lesson(page: Path) -> bool:
    return page.match("stage*/README.md") or page.match("stage*/primer.md")


def write_places(scratch: Path) -> dict[str, list[Path]]:
    folder, handouts = scratch / "my-weft", []
    make(REPOSITORY, "start", f"DEST={folder}")
    for number, stage in enumerate(sorted(REPOSITORY.glob("stage[1-9]_*")), 1):
        shutil.rmtree(folder / stage / "mini")
        shutil.copytree(stage / "mini", folder / stage / "mini")
        handouts.append(scratch / f"lab{number}")
        make(REPOSITORY, "lab", f"STAGE={number}", f"DEST={handouts[-1]}")
    return {"repository": [REPOSITORY], "folder": [folder], "handout": handouts}


def check(pattern: str, places: dict[str, list[Path]]) -> int:
    failures = commands = 0
    for home in (folder for folders in places.values() for folder in folders):
        where = home.name or "the repository"
        for page in (page for page in find_pages(home) if fnmatch(str(page), pattern)):
            if home == REPOSITORY and is_lesson(page):
                continue
            for number, name in check_names(page, home, places):
                print(f"{page}:{number}: there is no `{name}` in {where}")
                failures += 1
            if not (
                (home in places["folder"] and is_lesson(page))
                or (home == REPOSITORY and page.name == "library.md")
            ):
                continue
            for block in blocks((home / page).read_text(encoding="utf-8")):
                if block.language != "console":
                    continue
                programs = set(PROGRAM.findall("\n".join(commands_in(block)))) & targets(home, False)
                if programs:
                    make(home, f"-j{os.cpu_count()}", *programs)
                try:
                    commands += run_session(block.lines[1:-1], home)
                except Mismatch as mismatch:
                    print(f"{page}:{block.number}: in {where}: {mismatch}")
                    failures += 1
    print(f"{commands} commands printed what their pages show; {failures} failures")
    return failures


def main() -> None:
    if len(sys.argv) != 2:
        print(__doc__, file=sys.stderr)
        sys.exit(2)
    if not any(fnmatch(str(page), sys.argv[1]) for page in find_pages(REPOSITORY)):
        sys.exit(f"no page matches {sys.argv[1]}")
    if missing := [tool for tool in ("gdb", "nc", "curl") if not shutil.which(tool)]:
        sys.exit(f"the pages' commands need {' and '.join(missing)}")
    # The reader's shell has none of the options that this make was given.
    for name in "MAKEFLAGS MFLAGS MAKELEVEL BUILD STAGE STEP TEST SEED SEEDS ARGS".split():
        os.environ.pop(name, None)
    os.environ["no_proxy"] = "127.0.0.1"
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(1 if check(sys.argv[1], write_places(Path(scratch))) else 0)


if __name__ == "__main__":
    main()
