"""Fuzz the C downlink parser and the Python decoders: `make fuzz`, for ten minutes each."""

import contextlib
import sys

import shapely

from herdtag.sim import Config
from herdtag.tag import wire
from herdtag.tag.wire.settings_message import format_c_header
from tests.firmware import toolchain

SECONDS = 600

_PADDOCK = shapely.box(-50, -50, 50, 50) - shapely.box(-5, -5, 5, 5)
_FENCE = wire.fit_to_tag(_PADDOCK, (38.45, -96.55)).message
_SETTINGS = wire.SettingsMessage.between(None, Config.preset("predictive", sham_fraction=0.3))
_BURSTS = (wire.Burst(90, 7, False, True, True), wire.Burst(80, 8, True, None, False))
_UPLINKS = (
    wire.Report(lat=-33.9, lon=151.2, battery_percent=50),
    wire.TrialLog(sequence=1, bursts=_BURSTS),
    wire.Health(sequence=1, period_min=60, activity_mg=100),
)
_DECODERS = (wire.Report, wire.TrialLog, wire.Health, wire.FenceMessage, wire.SettingsMessage)

PYTHON_SEEDS = [
    *(bytes([at]) + each.encode() for at, each in enumerate((*_UPLINKS, _FENCE, _SETTINGS))),
    bytes([5]) + b"".join(bytes([len(each)]) + each for each in _FENCE.downlinks(1, "AS923")),
]


def check_python(given: bytes) -> bool:
    """A decoder refuses bytes with DecodeError, or gives a message that encodes to just those.

    Return whether it gave one.
    """
    choice, content = (given or b"\0")[0] % 6, given[1:]
    if choice == 5:
        assembler, body = wire.Assembler(wire.FENCE_PORT), None
        while content:
            fragment, content = content[1 : 1 + content[0]], content[1 + content[0] :]
            with contextlib.suppress(wire.DecodeError):
                body = assembler.add(fragment) or body
        if body is not None:  # perhaps not the seed's: a fuzzer can copy a CRC from its comparison
            assert body == [*map(wire.Assembler(1).add, wire.fragment(1, body, 1))][-1]
        return body is not None
    try:
        message = _DECODERS[choice].decode(content)
    except wire.DecodeError:
        return False
    assert message.encode() == content
    return True


def _c_seeds():
    """Scripts for firmware/test/fuzz_downlinks.c: messages, and then a walk over the fence."""
    walk = b"".join(
        bytes([2, 0]) + (32768 - north_e7).to_bytes(2) + bytes([128, 0, 50, 60])
        for north_e7 in range(2000, 6000, 250)
    )
    with_crc = [
        bytes([1, each is _FENCE, 1]) + len(each.encode()).to_bytes(2) + each.encode()
        for each in (_FENCE, _SETTINGS)
    ]
    raw = b"".join(bytes([0, _FENCE.port, len(each)]) + each for each in _FENCE.downlinks(1))
    return [raw + walk, with_crc[0] + walk + bytes([5]), b"".join(with_crc) + walk]


def fuzz_c(*options) -> str:
    """Run libFuzzer, and return its last line. A fault raises."""
    folder = toolchain.new_folder()
    (folder / "ht_config.h").write_text(format_c_header(Config()))
    (corpus := folder / "corpus").mkdir()
    for number, seed in enumerate(_c_seeds()):
        (corpus / str(number)).write_bytes(seed)
    flags = (*toolchain.SANITISED, "-fsanitize=fuzzer", f"-I{folder}")
    program = toolchain.for_host("fuzz_downlinks.c", "fake_board.c", compiler="clang", flags=flags)
    command = 'exec "$0" "$@" 2>&1'  # it reports on standard error
    # Linux counts this process's peak memory as its child's, so limit allocations instead.
    limits = ("-max_len=1500", "-rss_limit_mb=0", "-malloc_limit_mb=2048")
    output = toolchain.call("sh", "-c", command, program.path, corpus, *limits, *options)
    return output.splitlines()[-1]


def fuzz_python(seconds):
    """Run Atheris, which ends the process."""
    import atheris

    corpus = toolchain.new_folder()
    for number, seed in enumerate(PYTHON_SEEDS):
        (corpus / str(number)).write_bytes(seed)
    for name, module in list(sys.modules.items()):
        if name.startswith(wire.__name__ + "."):
            owners = [module, *(each for each in vars(module).values() if isinstance(each, type))]
            for function in (each for owner in owners for each in vars(owner).values()):
                function = getattr(function, "__func__", function)
                if (
                    hasattr(function, "__code__")
                    and function.__code__.co_filename == module.__file__
                ):
                    atheris.instrument_func(function)
    options = [f"-max_total_time={seconds}", "-max_len=400", "-verbosity=0", "-print_final_stats=1"]
    atheris.Setup([sys.argv[0], str(corpus), *options], check_python)
    atheris.Fuzz()


if __name__ == "__main__":
    if sys.argv[1] == "c":
        half = f"-max_total_time={SECONDS // 2}"  # each is within the toolchain's limit on a hang
        print(fuzz_c(half), fuzz_c(half), sep="\n")
    else:
        fuzz_python(SECONDS)
