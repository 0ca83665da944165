"""Runs a `console` block of a page, and compares what it prints with what the page shows.

    $ COMMAND       is run by bash. If no output is shown, it must succeed and print nothing.
    $ COMMAND &     is a server, which runs until `$ kill $!` or the end of the block.
    (gdb) COMMAND   after `$ gdb ...`, is typed into gdb. Its output counts only if some is shown.

In the output, `...` matches any text in a line, or any lines if it stands alone. A time such as
`21 ms` matches any other. Spaces and make's own lines do not count. The port 9000 becomes a free one.
"""

import os
import re
import shlex
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

PORT = "9000"
SECONDS_MAX = 120  # for one command, which may have to build something first
MAKE_LINE = re.compile(r"  [A-Z]+ +build/|make(\[\d+\])?: ")


class Mismatch(Exception):
    pass


def tidy(lines: list[str]) -> list[str]:
    return [" ".join(line.split()) for line in lines if line.strip() and not MAKE_LINE.match(line)]


def matches(shown: list[str], output: str) -> bool:
    pattern = ""
    for line in tidy(shown):
        parts = [
            re.sub(r"\d+(?=\\ [mn]s\b)", r"\\d+", re.escape(part.strip())) for part in line.split("...")
        ]
        pattern += r"(.*\n)*" if line == "..." else ".*".join(parts) + r"\n"
    return bool(re.fullmatch(pattern, "".join(line + "\n" for line in tidy(output.splitlines()))))


def compare(command: str, shown: list[str], output: str) -> None:
    if not matches(shown, output):
        lines = [command, "the page shows:", *(f"  {line}" for line in shown), "but it printed:"]
        raise Mismatch("\n    ".join(lines + [f"  {line}" for line in output.splitlines()]))


def split_at(prompt: str, lines: list[str]) -> list[tuple[str, list[str]]]:
    """Each command, with the lines that follow it."""
    commands: list[tuple[str, list[str]]] = []
    for line in lines:
        if line.startswith(prompt):
            commands.append((line.removeprefix(prompt), []))
        elif commands:
            commands[-1][1].append(line)
        else:
            raise Mismatch(f"a session must begin with '{prompt}', and not with: {line}")
    return commands


class Process:
    """A command in a process group of its own, so that all that it started can be ended."""

    def __init__(self, command: str, folder: Path) -> None:
        self.file = tempfile.TemporaryFile()
        self.child = subprocess.Popen(
            ["bash", "-c", command],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=self.file,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    def output(self) -> str:
        return os.pread(self.file.fileno(), 1 << 20, 0).decode(errors="replace")

    def stop(self) -> None:
        if self.child.poll() is None:
            os.killpg(self.child.pid, signal.SIGKILL)
            self.child.wait()
        self.file.close()


def run(command: str, folder: Path) -> str:
    """The command's output. A failure that prints nothing is given a line, so that it shows."""
    process = Process(command, folder)
    try:
        status = process.child.wait(SECONDS_MAX)
        output = process.output()
    except subprocess.TimeoutExpired:
        raise Mismatch(f"{command}\n    did not end in {SECONDS_MAX} s") from None
    finally:
        process.stop()
    return output + f"(exit status {status})\n" * (status != 0 and not tidy(output.splitlines()))


def run_gdb(command: str, shown: list[str], folder: Path) -> None:
    steps = split_at("(gdb) ", shown)
    command += " -batch -nx -iex 'set debuginfod enabled off'"
    for typed, _ in steps:
        command += r" -ex 'echo (gdb)\n' -ex " + shlex.quote(typed)
    outputs = run(command, folder).split("(gdb)\n")[1:]
    if len(outputs) != len(steps):
        raise Mismatch(f"{command}\n    ran {len(outputs)} of its {len(steps)} commands")
    for (typed, lines), output in zip(steps, outputs):
        if lines:
            compare(f"(gdb) {typed}", lines, output)


def wait_for_server(command: str, shown: list[str], server: Process) -> None:
    if not shown:
        raise Mismatch(f"{command}\n    must show the line that the server prints when it listens")
    end = time.monotonic() + SECONDS_MAX
    while server.child.poll() is None and time.monotonic() < end:
        if len(tidy(server.output().splitlines())) >= len(shown):
            break
        time.sleep(0.01)
    compare(command, shown, server.output())


def free_port() -> str:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return str(probe.getsockname()[1])


def run_session(lines: list[str], folder: Path) -> None:
    """Raises Mismatch at the first command that does not print what is shown."""
    port = free_port()
    commands = split_at("$ ", [re.sub(rf"\b{PORT}\b", port, line) for line in lines])
    with ExitStack() as servers:
        for command, shown in commands:
            if command == "kill $!":
                servers.close()
            elif command.endswith(" &"):
                server = Process(command.removesuffix("&"), folder)
                servers.callback(server.stop)
                wait_for_server(command, shown, server)
            elif command.startswith("gdb "):
                run_gdb(command, shown, folder)
            else:
                compare(command, shown, run(command, folder))
