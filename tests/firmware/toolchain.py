"""Build a harness of firmware/test round the firmware, and run it on the host or under QEMU.

    output = toolchain.for_host("replay.c").run(script)
    output = toolchain.for_cortex_m4("replay.c").run(script)

A test that asks for a program which is not installed skips.
"""

import atexit
import functools
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

FIRMWARE = Path(__file__).parents[2] / "firmware"
SOURCE, HARNESSES = FIRMWARE / "src", FIRMWARE / "test"

ARM_GCC = "arm-none-eabi-gcc"
STRICT = ("-std=c11", "-Wall", "-Wextra", "-Werror", "-Wconversion", "-Wshadow", "-pedantic")
SANITISED = ("-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
CORTEX_M4 = ("-mcpu=cortex-m4", "-mthumb", "-mfloat-abi=soft", "-Os")

_SEMIHOSTED = ("--specs=rdimon.specs", "-Wl,--section-start=.vectors=0")
_QEMU = (
    *("qemu-system-arm", "-M", "mps2-an386", "-nographic"),
    *("-monitor", "none", "-serial", "none", "-nic", "none"),
    *("-semihosting-config", "enable=on,target=native,arg=harness,arg=input,arg=output"),
)
_HUNG_S = 600


@dataclass(frozen=True)
class Program:
    """A harness that has been built. What the compiler left lies beside `path`."""

    path: Path
    command: tuple[str | Path, ...]

    def run(self, given: bytes) -> bytes:
        """Return what it writes to its output file when its input file holds `given`."""
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "input").write_bytes(given)
            call(*self.command, folder=folder)
            return Path(folder, "output").read_bytes()


@functools.cache
def for_host(main, *more, compiler="gcc", flags=SANITISED, source=SOURCE) -> Program:
    """Build `main`, any `more` files of firmware/test, and all the C in `source`."""
    path = _build(compiler, flags, [main, *more], source)
    return Program(path, (path, "input", "output"))


@functools.cache
def for_cortex_m4(main, *more, flags=(), source=SOURCE) -> Program:
    """Like `for_host`, to run under QEMU. The firmware is compiled as it is for its size."""
    flags = (*CORTEX_M4, *_SEMIHOSTED, *flags)
    path = _build(ARM_GCC, flags, [main, *more, "cortex_m4.c"], source)
    return Program(path, (*_QEMU, "-kernel", path))


def c_files(source=SOURCE) -> list[Path]:
    """Return the firmware's C files."""
    return sorted(source.glob("*.c"))


def call(program, *arguments, folder=None) -> str:
    """Run a program and return what it prints. If it fails, raise with its output."""
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    result = subprocess.run(
        [program, *arguments],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=_HUNG_S,
    )
    if result.returncode:
        output = result.stdout + result.stderr
        raise AssertionError(f"{program} exited with {result.returncode}:\n{output}")
    return result.stdout


def new_folder() -> Path:
    """Return an empty folder that lasts as long as this process."""
    folder = tempfile.mkdtemp(prefix="herdtag-firmware-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def _build(compiler, flags, harness_files, source) -> Path:
    folder = new_folder()
    files = [*(HARNESSES / name for name in harness_files), *c_files(source)]
    includes = (f"-I{source}", f"-I{HARNESSES}")
    call(compiler, *STRICT, *flags, *includes, *files, "-o", "harness", folder=folder)
    return folder / "harness"
