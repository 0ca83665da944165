"""What the book's tools share: finding the pages, and telling their code from their text."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

INSTRUCTOR_ONLY = Path("docs/instructor")


@dataclass
class Block:
    """A fenced block with its fences, or a run of other lines up to an empty one."""

    number: int  # of its first line
    lines: list[str]
    language: str | None  # None for text


def is_public(path: Path) -> bool:
    return not path.is_relative_to(INSTRUCTOR_ONLY)


def find_pages(top: Path) -> list[Path]:
    """The Markdown files below `top`, as paths from there."""
    found = [*top.glob("*.md"), *top.glob("docs/**/*.md"), *top.glob("stage*/**/*.md")]
    return sorted(page.relative_to(top) for page in found)


def blocks(text: str) -> Iterator[Block]:
    block, fence = Block(1, [], None), ""
    for number, line in enumerate(text.splitlines(), 1):
        opening = None if fence else re.match(r" *(```+|~~~+) *([^`]*)$", line)
        if opening:
            if block.lines:
                yield block
            block, fence = Block(number, [], opening[2].strip()), opening[1]
        block.lines.append(line)
        if not opening and line.strip() == fence:  # the closing fence, or an empty line of text
            yield block
            block, fence = Block(number + 1, [], None), ""
    if block.lines:
        yield block
