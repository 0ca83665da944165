"""Fibers for gdb, in a live process or a core file. Weft must be built with -g, as by default.

    (gdb) source weft-gdb.py
    (gdb) info fibers
    (gdb) fiber 7 bt

A core file's registers cannot be changed. So to show a parked fiber, an unwinder tells gdb that the
caller of the thread's newest frame is the place where that fiber stopped.
"""

from typing import Any, Dict, Iterator, List, Optional

import gdb
from gdb.unwinder import Unwinder, register_unwinder  # type: ignore[attr-defined]

Registers = Dict[str, int]

STATES = ["ready", "running", "parked", "done", "parked"]


def fibers() -> Iterator[gdb.Value]:
    runtime = gdb.parse_and_eval("'runtime.c'::runtime")
    pointer = gdb.lookup_type("struct weft_fiber").pointer()
    offset = int(gdb.parse_and_eval("&((struct weft_fiber *)0)->sibling"))
    for index in range(int(runtime["worker_count"])):
        head = runtime["workers"][index]["fibers"].address
        link = head["next"]
        while int(link) not in (0, int(head)):
            if int(link["next"]) == 0:
                raise gdb.GdbError("fiber stacks are missing from this core: gcore stops at guards")
            yield gdb.Value(int(link) - offset).cast(pointer)
            link = link["next"]


def describe_wait(fiber: gdb.Value) -> str:
    """The kind of the wait, and its owner. gdb cannot call the kind's `owner` in a core file."""
    kind, target = fiber["wait"]["kind"], fiber["wait"]["object"]
    name: str = kind["name"].string()
    function = str(kind["owner"]).partition("<")[2].rstrip(">")
    owner = {
        "joined_fiber": f"(struct weft_fiber *){int(target)}",
        "get_owner": f"((struct weft_mutex *){int(target)})->owner",
        "get_writer": f"((struct weft_rwlock *){int(target)})->writer",
    }.get(function)
    if owner and int(gdb.parse_and_eval(owner)):
        return f"{name} (fiber {int(gdb.parse_and_eval(owner)['coro']['id'])})"
    return name


def is_running(fiber: gdb.Value) -> bool:
    return int(fiber["worker"]) != 0 and int(fiber["worker"]["running"]) == int(fiber)


def words_at(address: int, count: int) -> List[int]:
    words = gdb.Value(address).cast(gdb.lookup_type("unsigned long").pointer())
    return [int(words[i]) for i in range(count)]


def saved_registers(coro: gdb.Value) -> Registers:
    """What the context switch left on the coroutine's stack."""
    saved = int(coro["context"]["saved"])
    arm = "aarch64" in gdb.newest_frame().architecture().name()
    try:
        gdb.parse_and_eval("&context_start")
    except gdb.error:  # CONTEXT=ucontext: the layout is that of ucontext_t
        if arm:
            words = words_at(saved + 184, 33)
            return {**{f"x{i}": words[i] for i in range(19, 31)}, "sp": words[31], "pc": words[32]}
        words = words_at(saved + 40, 17)
        places = dict(r12=4, r13=5, r14=6, r15=7, rbp=10, rbx=11, rsp=15, rip=16)
        return {name: words[place] for name, place in places.items()}
    if arm:
        words = words_at(saved, 12)
        return {**{f"x{19 + i}": words[i] for i in range(12)}, "sp": saved + 176, "pc": words[11]}
    names = ["r15", "r14", "r13", "r12", "rbx", "rbp", "rip"]
    return {**dict(zip(names, words_at(saved + 8, 7))), "rsp": saved + 64}


class FrameId:
    def __init__(self, sp: gdb.Value, pc: gdb.Value) -> None:
        self.sp, self.pc = sp, pc


class Graft(Unwinder):  # type: ignore[misc]
    registers: Optional[Registers] = None

    def __call__(self, frame: Any) -> Any:
        if self.registers is None or frame.level() != 0:
            return None
        # A stack pointer of 0 keeps gdb from taking the fiber's stack, wherever it lies, as corrupt.
        sp = gdb.Value(0).cast(frame.read_register("sp").type)
        caller = frame.create_unwind_info(FrameId(sp, frame.read_register("pc")))
        for name, value in self.registers.items():
            caller.add_saved_register(name, gdb.Value(value).cast(frame.read_register(name).type))
        return caller


GRAFT = Graft("weft")


def run_on_stack(coro: gdb.Value, command: str) -> None:
    GRAFT.registers = saved_registers(coro)
    try:
        gdb.invalidate_cached_frames()
        frame, thread_frames = gdb.newest_frame(), 1
        while frame.type() == gdb.INLINE_FRAME:
            frame, thread_frames = frame.older() or frame, thread_frames + 1
        (frame.older() or frame).select()
        output = gdb.execute(command, to_string=True) or ""
        if command.split()[0] in ("bt", "backtrace", "where"):
            output = output[max(output.find(f"#{thread_frames} "), 0) :]
        gdb.write(output)
    finally:
        GRAFT.registers = None
        gdb.invalidate_cached_frames()


def run_on_thread(fiber: gdb.Value, command: str) -> None:
    index = int(fiber["worker"]["index"])
    thread_id = int(gdb.parse_and_eval(f"'events.c'::activities[{index}].thread_id"))
    for thread in gdb.selected_inferior().threads():
        if thread.ptid[1] == thread_id:
            gdb.execute(f"thread apply {thread.num} -q {command}")


class InfoFibers(gdb.Command):
    """List Weft's fibers: id, state, worker, name, function, and what each waits for."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        row = "{:<6} {:<8} {:<7} {:<20} {:<20} {}\n"
        gdb.write(row.format("Id", "State", "Worker", "Name", "Function", "Waits for"))
        for fiber in fibers():
            state = STATES[int(fiber["state"])]
            worker = int(fiber["worker"]["index"]) if int(fiber["worker"]) else "-"
            function = str(fiber["fn"]).partition("<")[2].rstrip(">")
            wait = describe_wait(fiber) if state == "parked" else ""
            name = fiber["name"].string(errors="replace")
            gdb.write(row.format(int(fiber["coro"]["id"]), state, worker, name, function, wait))


class Fiber(gdb.Command):
    """Run a command on a fiber's stack: fiber ID COMMAND, such as `fiber 7 bt full`."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        number, _, command = argument.strip().partition(" ")
        fiber = next((f for f in fibers() if str(int(f["coro"]["id"])) == number), None)
        if fiber is None or not command:
            raise gdb.GdbError("usage: fiber ID COMMAND, with an ID from `info fibers`")
        if is_running(fiber):
            run_on_thread(fiber, command)
            return
        inner = fiber["coro"]["innermost"]
        coro = inner if int(inner) else fiber["coro"].address
        run_on_stack(coro, command)
        while int(coro) != int(fiber):
            coro = coro["caller"]
            gdb.write("resumed by:\n")
            run_on_stack(coro, command)


register_unwinder(None, GRAFT, replace=True)
InfoFibers("info fibers", gdb.COMMAND_STATUS)
Fiber("fiber", gdb.COMMAND_STACK)
