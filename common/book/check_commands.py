"""Usage: check_commands.py PATTERN

Checks the commands in the pages whose path matches, in each place where a reader can stand: the
repository, the folder of `make start`, and each lab's handout. Run from the top folder.

- Every make target and every program in build/ that a page names must exist in that place. If it is
  meant for another, the text before it must say so with one of PLACE_WORDS: in its own section,
  at the start of a section around that, or at the top with the words "on this page".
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
PROGRAM = re.compile(r"(?<![\w/.$-])build/(?:stage\d|bin)/[a-z0-9_/-]+(?:\.so)?(?![\w/.*-])")
MAKE_WORD = re.compile(r"(?:[^ '\"]|'[^']*'|\"[^\"]*\")+")


def make(folder: Path, *arguments: str) -> bool:
    result = subprocess.run(["make", *arguments], cwd=folder, capture_output=True, text=True)
    if result.returncode != 0:
        print(f"{result.stdout}{result.stderr}make {' '.join(arguments)} failed in {folder}")
    return result.returncode == 0


@cache
def targets(folder: Path, mini: bool) -> set[str]:
    """All that make can build there, from its printed rules."""
    command = ["make", "--print-data-base", "--question", "no-such-goal", *["MINI=1"] * mini]
    rules = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
    # A file that only a pattern rule builds is printed as "not a target".
    return set(re.findall(r"^(?:(?=build/)|(?<!# Not a target:\n))([\w/.-]+):(?!=)", rules, re.M))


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
    sections = [""]  # the text so far of each section that is open, from the outermost
    for block in blocks((home / page).read_text(encoding="utf-8")):
        if heading := re.match(r"(##+) ", block.lines[0]):
            sections = [*sections[: len(heading[1]) - 1], ""]
            if not re.search(r"on\s+this\s+page", sections[0]):
                sections[0] = ""
        sections[-1] += "\n".join(block.lines) + "\n"
        said = "".join(sections)
        named = [name for name, words in PLACE_WORDS.items() if re.search(words, said, re.I)]
        others = [folder for name in named for folder in places[name]]
        for command in commands_in(block):
            for name in lacking(command, home):
                if all(name in lacking(command, folder) for folder in others):
                    yield block.number, name


def is_lesson(page: Path) -> bool:
    return page.match("stage*/README.md") or page.match("stage*/primer.md")


def write_places(scratch: Path) -> tuple[dict[str, list[Path]], int]:
    """The folders of each kind, and how many handouts could not be written."""
    folder, handouts = scratch / "my-weft", []
    if not make(REPOSITORY, "start", f"DEST={folder}"):
        sys.exit(1)
    stages = sorted(REPOSITORY.glob("stage[1-9]_*"))
    for number, stage in enumerate(stages, 1):
        shutil.rmtree(folder / stage / "mini")
        shutil.copytree(stage / "mini", folder / stage / "mini")
        if make(REPOSITORY, "lab", f"STAGE={number}", f"DEST={scratch}/lab{number}"):
            handouts.append(scratch / f"lab{number}")
    places = {"repository": [REPOSITORY], "folder": [folder], "handout": handouts}
    return places, len(stages) - len(handouts)


def run_sessions(page: Path, home: Path) -> Iterator[tuple[int, str]]:
    """For each session, its line and what went wrong, which is "" if nothing did."""
    for block in blocks((home / page).read_text(encoding="utf-8")):
        if block.language != "console":
            continue
        programs = set(PROGRAM.findall("\n".join(commands_in(block)))) & targets(home, False)
        try:
            if programs and not make(home, f"-j{os.cpu_count()}", *programs):
                raise Mismatch("its programs cannot be built")
            run_session(block.lines[1:-1], home)
            yield block.number, ""
        except Mismatch as mismatch:
            yield block.number, str(mismatch)


def check(pattern: str, scratch: Path) -> int:
    """Returns the number of failures."""
    places, failures = write_places(scratch)
    pages = sessions = 0
    for home in (folder for folders in places.values() for folder in folders):
        for page in find_pages(home):
            if not fnmatch(str(page), pattern) or (home == REPOSITORY and is_lesson(page)):
                continue
            results = [(line, f"there is no `{name}`") for line, name in check_names(page, home, places)]
            is_tour = page.name == "library.md"
            if is_tour if home == REPOSITORY else home in places["folder"] and is_lesson(page):
                ran = list(run_sessions(page, home))
                sessions += len(ran)
                results += [result for result in ran if result[1]]
            for line, problem in results:
                print(f"{page}:{line}: in {home.name or 'the repository'}: {problem}")
            pages += 1
            failures += len(results)
    print(f"{pages} pages checked, {sessions} sessions run, {failures} failed")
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
        sys.exit(1 if check(sys.argv[1], Path(scratch)) else 0)


if __name__ == "__main__":
    main()
