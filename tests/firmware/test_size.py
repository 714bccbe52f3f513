"""The firmware fits a small microcontroller."""

import pytest

from tests.firmware import size


def test_the_firmware_fits_its_budgets_and_keeps_nothing_in_globals():
    measured = size.measure()
    assert measured.flash <= size.FLASH_BUDGET_BYTES, measured
    assert measured.ram <= size.RAM_BUDGET_BYTES, measured
    assert measured.data == measured.bss == 0, measured


def test_tables_structs_globals_and_nested_frames_are_all_counted(tmp_path):
    (tmp_path / "state.h").write_text("typedef struct { char bytes[300]; } state;")
    (tmp_path / "inner.c").write_text(
        "const char table[5000] = {1}; char global[40];"
        "char inner(int n) { volatile char frame[1000]; frame[n] = table[n]; return frame[0]; }"
    )
    (tmp_path / "outer.c").write_text(
        "char inner(int);"
        "char outer(int n) { volatile char frame[2000]; frame[n] = inner(n); return frame[0]; }"
    )
    measured = size.measure(tmp_path, {"state": "state.h"})
    assert list(measured.stack) == ["outer", "inner"]
    assert 5000 < measured.flash < 5200
    assert 3340 <= measured.ram < 3400


def test_recursion_has_no_size(tmp_path):
    (tmp_path / "loop.c").write_text("int f(int n) { return n > 1 ? f(n - 1) / f(n - 2) : n; }")
    with pytest.raises(AssertionError, match="recurses"):
        size.measure(tmp_path, {})
