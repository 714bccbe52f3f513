"""Measure the firmware's flash and RAM on a Cortex-M4: `make firmware-size`."""

import re
from typing import NamedTuple

from tests.firmware import toolchain
from tests.firmware.toolchain import ARM_GCC, CORTEX_M4, STRICT, call

# What a board must keep in RAM, and the header that declares each.
STATE_STRUCTS = {"ht_device": "device.h"}

FLASH_BUDGET_BYTES = 32 * 1024
RAM_BUDGET_BYTES = 8 * 1024

# The compiler cannot see into the libraries. Their deepest call is a 64-bit division, which takes
# 48 bytes with GCC 12. A call to the board is charged the same, and the board must add its own.
UNSEEN_STACK_BYTES = 64

_FUNCTION = re.compile(r'node: \{ title: "(.+?)" label: ".*?(\d+) bytes \((.+?)\)')
_CALL = re.compile(r'edge: \{ sourcename: "(.+?)" targetname: "(.+?)"')


class Size(NamedTuple):
    """All in bytes."""

    code: int  # with constants, and all that it takes from libgcc and libc
    data: int
    bss: int
    structs: dict[str, int]
    stack: dict[str, int]  # each frame of the deepest chain of calls

    @property
    def flash(self):
        return self.code + self.data

    @property
    def ram(self):
        return sum(self.structs.values()) + self.data + self.bss + sum(self.stack.values())

    def __str__(self):
        return "\n".join(
            [
                f"flash {self.flash:6,} of {FLASH_BUDGET_BYTES:,} bytes",
                f"RAM   {self.ram:6,} of {RAM_BUDGET_BYTES:,} bytes",
                *(f"      {size:6,} {name}" for name, size in self.structs.items()),
                f"      {self.data + self.bss:6,} data and bss",
                f"      {sum(self.stack.values()):6,} stack: {' > '.join(self.stack)}",
            ]
        )


def measure(source=toolchain.SOURCE, structs=STATE_STRUCTS) -> Size:
    """Link all of `source`, whether or not anything calls it, and measure that."""
    folder = toolchain.new_folder()
    compile_only = (ARM_GCC, *STRICT, *CORTEX_M4, f"-I{source}", "-c")
    call(*compile_only, "-fcallgraph-info=su", *toolchain.c_files(source), folder=folder)
    alone = ("-nostartfiles", "--specs=nano.specs", "-Wl,--entry=0,--unresolved-symbols=ignore-all")
    call(ARM_GCC, *CORTEX_M4, *alone, *folder.glob("*.o"), "-o", "firmware", folder=folder)
    graph = "".join(path.read_text() for path in folder.glob("*.ci"))

    struct_bytes = {}
    for name, header in structs.items():
        (folder / "one.c").write_text(f'#include "{header}"\n{name} one;\n')
        call(*compile_only, "one.c", folder=folder)
        struct_bytes[name] = sum(_sections(folder / "one.o"))
    return Size(*_sections(folder / "firmware"), struct_bytes, _deepest_stack(graph))


def _sections(path):
    """Return the bytes of text, data and bss."""
    return map(int, call("arm-none-eabi-size", path).splitlines()[1].split()[:3])


def _deepest_stack(graph):
    frames, calls = {}, set(_CALL.findall(graph))
    for function, size, kind in _FUNCTION.findall(graph):
        assert kind == "static", f"the frame of {function} has no fixed size"
        frames[function] = int(size)

    def depth(chain):
        return sum(frames.get(function, UNSEEN_STACK_BYTES) for function in chain)

    def deepest(chain):
        callees = sorted(callee for caller, callee in calls if caller == chain[-1])
        assert not set(callees) & set(chain), f"{chain[-1]} recurses, so its stack has no bound"
        return max((deepest([*chain, callee]) for callee in callees), key=depth, default=chain)

    chain = max((deepest([function]) for function in sorted(frames)), key=depth)
    return {function.rpartition(":")[2]: depth([function]) for function in chain}


if __name__ == "__main__":
    print(measure())
