"""This process's part in a run: the tools' folders, the journal, and calls of the command.

Bytecode is served in the middle of other imports, so what it needs from here imports only modules
that are written in C.
"""

from __future__ import annotations

import atexit
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

RUN = os.environ.get("PREHEAT_RUN", "")
WORKSPACE = os.path.dirname(os.path.dirname(RUN))
JOURNAL = RUN + "/journal"
# For each tool's package: the tool's name, and the variable that names its folder.
PACKAGES = {
    package: (tool, variable)
    for package, tool, variable in (
        row.split(":") for row in os.environ.get("PREHEAT_RUN_TOOLS", "").split()
    )
}
SECONDS_UNTIL_QUIET = 30

_settings: list[str] = []
_folders: dict[tuple[str, str], str] = {}
_reported: set[str] = set()
_troubled: set[str] = set()
_has_warned = False
_cancel_timer = [lambda: None]


def is_usable(warn: bool = False) -> bool:
    """Whether this process may work in the workspace. If not, the tools get their defaults back."""
    global _has_warned
    if os.access(RUN, os.W_OK, effective_ids=True) and os.path.exists(__file__):
        return True
    for name, value in list(os.environ.items()):
        if value.startswith(WORKSPACE + "/") and name != "PREHEAT_RUN":
            del os.environ[name]
    if warn and not _has_warned and os.environ.get("PREHEAT_LOG") != "off":
        _has_warned = True
        print(
            f"preheat: running cold: user {os.geteuid()} cannot use {WORKSPACE}; "
            "start preheat run as that user, on this machine",
            file=sys.stderr,
        )
    return False


def load(name: str) -> ModuleType:
    """Imports another of the hook's files, and keeps its bytecode whatever the program wishes."""
    wish, sys.dont_write_bytecode = sys.dont_write_bytecode, False
    try:
        return __import__(f"{__package__}.{name}", fromlist=["_"])
    finally:
        sys.dont_write_bytecode = wish


def setting(name: str) -> str:
    """One of the values that `run` has left for the hook."""
    if not _settings:
        with open(RUN + "/hook", "rb") as file:
            _settings.extend(os.fsdecode(file.read()).split("\0"))
        import fcntl

        # Never closed: it keeps the workspace from being evicted while this process lives.
        hold = os.open(RUN + "/hold", os.O_RDONLY)
        try:
            fcntl.flock(hold, fcntl.LOCK_SH)
        except OSError:
            os.close(hold)
    return _settings[("program", "root", "is_supervised", "stale_before").index(name)]


def own_folder(tool: str) -> str:
    return f"{setting('root')}/{tool}"


def unhooked_folder(tool: str) -> str:
    """Where `run` points a tool whose keys are not safe without the hook."""
    return f"{RUN}/{tool}"


def folder_for(tool: str, path: str) -> str:
    """Has a tool's folder filled and collected, and gives the folder that the tool is to use."""
    if (tool, path) not in _folders:
        try:
            wanted = own_folder(tool) if path == unhooked_folder(tool) else os.path.abspath(path)
            _folders[tool, path] = ask("folder", RUN, tool, wanted)
        except OSError as error:
            _folders[tool, path] = path
            give_up(tool, str(error))
    return _folders[tool, path]


def ask(*words: str) -> str:
    """What `preheat hook` prints. Raises OSError if it fails."""
    import subprocess

    command = [setting("program"), "hook", words[0], "--", *words[1:]]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode != 0:
        raise OSError(os.fsdecode(done.stderr).strip() or f"{command[0]} failed")
    return os.fsdecode(done.stdout)


def as_json(value: object) -> str:
    from _json import encode_basestring_ascii

    if isinstance(value, dict):
        return "{" + ",".join(f"{as_json(k)}:{as_json(v)}" for k, v in value.items()) + "}"
    return encode_basestring_ascii(value) if isinstance(value, str) else str(value).lower()


def write(tool: str, **fields: object) -> None:
    """Adds a line to the journal. Only compiles are worth telling twice."""
    line = as_json({"tool": tool, **fields}) + "\n"
    if line in _reported and fields.get("did") != "compiled":
        return
    _reported.add(line)
    try:
        # Opened each time, since a daemon may close all descriptors.
        with open(JOURNAL, "ab", buffering=0) as journal:
            journal.write(line.encode())
    except OSError:
        pass  # On a full disk, units only go unsaved.


def report(tool: str, did: str, folder: str = "", path: str = "", **details: object) -> None:
    """Tells that a unit was "compiled", "reused" or just "used". `path` is of any file in it.

    A compile that has no unit yet is told with no path, and the unit later as "made".
    """
    is_inside = path.startswith(folder + "/") and tool not in _troubled
    inner_path = path[len(folder) + 1 :] if is_inside else ""
    # The program's folder may have become a link to the run's own.
    write(tool, did=did, folder=_folders.get((tool, folder), folder), path=inner_path, **details)
    if did == "compiled" and tool != "python":
        settle_when_quiet()


def give_up(tool: str, reason: str) -> None:
    _troubled.add(tool)
    write(tool, trouble=reason)


def has_given_up(tool: str) -> bool:
    return tool in _troubled


def remove_if_stale(path: str) -> None:
    """Under a refresh, removes a file, or the files in a folder, that an earlier run left
    in a cache of the program's own."""
    if stale_before := int(setting("stale_before")):
        import contextlib

        with contextlib.suppress(OSError):
            files = [entry.path for entry in os.scandir(path)] if os.path.isdir(path) else [path]
            for file in files:
                if os.stat(file).st_mtime_ns < stale_before:
                    os.remove(file)


def settle() -> None:
    """Has the command say and count what the run has done. An import here could be a compile."""
    try:
        program = setting("program")
        os.waitpid(os.posix_spawnp(program, [program, "hook", "settle", RUN], os.environ), 0)
    except OSError:
        pass


def settle_when_quiet() -> None:
    """A server's misses must not wait for its end."""
    import contextlib
    import threading

    timer = threading.Timer(SECONDS_UNTIL_QUIET, settle)
    timer.daemon = True
    _cancel_timer[0]()
    _cancel_timer[0] = timer.cancel
    with contextlib.suppress(RuntimeError):
        timer.start()


def journal_size() -> int:
    return os.path.getsize(JOURNAL) if os.path.exists(JOURNAL) else 0


def begin() -> None:
    """The outermost Python of a run speaks at its exit for all that it has started."""
    speaker = f"{RUN}:{os.getpid()}"
    outer = os.environ.get("PREHEAT_RUN_SPEAKER", "")
    if outer.startswith(RUN) and outer != speaker:
        return
    os.environ["PREHEAT_RUN_SPEAKER"] = speaker
    size_before = journal_size()

    @atexit.register
    def speak() -> None:
        try:
            has_news = journal_size() > size_before or os.listdir(unhooked_folder("inductor"))
            if has_news and speaker == f"{RUN}:{os.getpid()}" and not setting("is_supervised"):
                settle()
        except OSError:
            pass
