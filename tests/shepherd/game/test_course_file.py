"""Course files."""

import re
from pathlib import Path

import numpy as np
import pytest
import yaml

from herdtag.errors import InputError
from herdtag.shepherd.game.course_file import load_course

ROOT = Path(__file__).parents[3]
COURSE = ROOT / "tests/formats/course-v1.yaml"


def changed_course(folder, **changes):
    path = folder / "mine.yaml"
    values = yaml.safe_load(COURSE.read_text()) | changes
    path.write_text(yaml.safe_dump({key: v for key, v in values.items() if v is not ...}))
    return path


def test_the_first_course_format():
    course = load_course(COURSE)
    assert (course.name, course.size_m, course.limit_s) == ("yard", 36 + 20j, 90)
    assert course.pen_m == (28 + 8j, 36 + 20j)
    assert course.fences_m[0] == (18, 20 + 11j)


def test_the_manuals_course(tmp_path):
    (block,) = re.findall(
        r"```yaml\n(.*?)```", (ROOT / "docs/reference/game.md").read_text(), re.DOTALL
    )
    (tmp_path / "yard.yaml").write_text(block)
    assert load_course(tmp_path / "yard.yaml").name == "yard"


def test_name_version_and_corner_order_are_free(tmp_path):
    path = changed_course(tmp_path, name=..., format_version=..., pen_m=[[28, 20], [36, 8]])
    course = load_course(path)
    assert (course.name, course.pen_m) == ("mine", load_course(COURSE).pen_m)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 2}, "Upgrade herdtag"),
        ({"fence_m": []}, "Did you mean fences_m"),
        ({"pen_m": ...}, "Missing pen_m"),
        ({"size_m": [36, 2000]}, "size_m has 2000"),
        ({"limit_s": float("nan")}, "limit_s has nan"),
        ({"dog_m": "2, 2"}, r"write it as \[east, north\]"),
        ({"dog_m": [18, 0.5]}, "dog_m is too near a fence"),
        ({"fences_m": None}, r"\[\] for none"),
        ({"fences_m": [[[1, 1]]]}, "fence 1 .* two or more points"),
        ({"fences_m": [[[1, 1], [1, 21]]]}, r"fence 1, point 2 \(north\) has 21"),
        ({"pen_m": [[30, 15], [36, 20]]}, "too small"),
        ({"start_m": [[3, 3], [6, 6]]}, "start_m has room for 9"),
        ({"fences_m": [[[18, 0], [23, 20]]]}, "pen cannot be reached from .* in start_m"),
        ({"fences_m": [[[20, 0], [20, 19.3]]]}, "pen cannot be reached"),
        ({"fences_m": [[[0, 3], [3, 3], [3, 0]]], "dog_m": [1.5, 1.5]}, "reached .* at dog_m"),
    ],
)
def test_a_bad_course_is_explained(tmp_path, changes, message):
    with pytest.raises(InputError, match=f"mine.yaml.*{message}"):
        load_course(changed_course(tmp_path, **changes))


@pytest.mark.parametrize("seed", range(12))
def test_a_slanting_fence_blocks_the_route_unless_it_has_a_gap(tmp_path, seed):
    random = np.random.default_rng(seed)
    south, north = random.uniform(17, 27, 2) + np.array([0, 20j])
    way, middle = (north - south) / abs(north - south), south + (north - south) / 2
    posts = [[float(at.real), float(at.imag)] for at in (south, middle - way, middle + way, north)]
    load_course(changed_course(tmp_path, fences_m=[posts[:2], posts[2:]]))
    with pytest.raises(InputError, match="cannot be reached"):
        load_course(changed_course(tmp_path, fences_m=[posts]))
