import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from herdtag.cli import app
from herdtag.shepherd.science import strombom, threshold
from herdtag.sim import streams


def unit(vector):
    return vector / (np.linalg.norm(vector) or 1)


def plain_step(run):
    """Return the paper's next sheep and dog, drawing the same random numbers as the kernel."""
    size, stream = run["size"], run["stream"]
    sheep = np.c_[run["x_m"], run["y_m"]][:size]
    headings = np.c_[run["east"], run["north"]][:size]
    dog = np.array([run["dog_x_m"], run["dog_y_m"]])

    def noise():
        return 0.3 * unit(np.array(streams.normal_pair(stream)))

    centre = sheep.mean(axis=0)
    out = np.linalg.norm(sheep - centre, axis=1)
    if out.max() <= 2 * size ** (2 / 3):
        mode, aim = "drive", centre + 2 * np.sqrt(size) * unit(centre)
    else:
        mode, aim = "collect", sheep[out.argmax()] + 2 * unit(sheep[out.argmax()] - centre)
    dog_step = 1.5 * unit(unit(aim - dog) + noise())
    if np.linalg.norm(sheep - dog, axis=1).min() < 6:
        mode, dog_step = "wait", 0

    moved = sheep.copy()
    for number, place in enumerate(sheep):
        flees = np.linalg.norm(place - dog) < 65
        if flees or streams.uniform(stream) < 0.05:
            others = np.delete(sheep, number, axis=0) - place
            apart = np.linalg.norm(others, axis=1)
            heading = 0.5 * headings[number] - 2 * unit((others / apart[:, None])[apart < 2].sum(0))
            if flees:
                nearest = others[np.argsort(apart)[: run["neighbours"]]]
                heading += 1.05 * unit(nearest.mean(axis=0)) + unit(place - dog)
            moved[number] += unit(heading + noise())
    return moved, dog + dog_step, mode


@pytest.mark.proof
def test_the_kernel_takes_the_same_steps_as_plain_numpy():
    modes = set()
    for size, neighbours in [(2, 1), (12, 11), (30, 3), (41, 25)]:
        runs = strombom.new_runs(size, neighbours, np.array([1]))
        for _ in range(40):
            sheep, dog, mode = plain_step(runs.copy()[0])
            strombom.run_all(runs, 1)
            if (run := runs[0])["is_at_goal"]:
                break
            modes.add(mode)
            np.testing.assert_allclose(np.c_[run["x_m"], run["y_m"]][:size], sheep, atol=1e-7)
            np.testing.assert_allclose([run["dog_x_m"], run["dog_y_m"]], dog, atol=1e-7)
            strombom.run_all(runs, 8)
    assert modes == {"drive", "collect", "wait"}


@pytest.mark.proof
@pytest.mark.parametrize(
    ("size", "neighbours", "fewest", "most"),
    [(50, 27, 10, 10), (100, 55, 10, 10), (50, 8, 0, 1), (100, 10, 0, 1)],
)
def test_success_on_each_side_of_the_papers_lines(size, neighbours, fewest, most):
    runs = strombom.new_runs(size, neighbours, np.arange(1, 11))
    strombom.run_all(runs, strombom.MAX_STEPS)
    assert fewest <= runs["is_at_goal"].sum() <= most


@pytest.mark.proof
def test_the_command_gives_the_same_cells_on_any_number_of_cores(tmp_path):
    line = ["shepherd", "strombom", "--sizes", "6,12", "--seeds", "3", "--out", str(tmp_path)]
    result = json.loads(CliRunner().invoke(app, [*line, "--jobs", "2", "--json"]).stdout)
    assert result["cells"] == threshold.success_grid([6, 12], 3).to_dict("records")
    assert "Success reaches 90% at n = " in CliRunner().invoke(app, line).stdout
    assert len(list(tmp_path.glob("strombom*"))) == 4


def made_up_grid(successes):
    cells = [(size, count) for size in (50, 100) for count in range(1, size)]
    rows = [(size, count, 10, successes(size, count)) for size, count in cells]
    return pd.DataFrame(rows, columns=["sheep", "neighbours", "runs", "successes"])


def test_a_known_threshold_is_found_despite_a_lucky_cell():
    grid = made_up_grid(lambda size, count: 10 * (count > 0.4 * size or count == 3))
    assert threshold.find_crossings(grid, 0.9) == pytest.approx({50: 20.9, 100: 40.9}, abs=0.02)
    assert threshold.estimate_threshold(grid, 0.5) == pytest.approx((0.406,) * 3, abs=0.002)
    regions = threshold.count_by_region(grid)
    assert regions["above"] == {"runs": 700, "successes": 700}
    assert regions["below"] == {"runs": 240, "successes": 20}


def test_no_success_gives_no_threshold():
    assert threshold.estimate_threshold(made_up_grid(lambda size, count: 0), 0.5) is None


@pytest.mark.parametrize(
    "flag", ["--sizes=1", "--sizes=301", "--sizes=ten", "--sizes=", "--seeds=0", "--jobs=0"]
)
def test_a_bad_grid_is_refused(flag, tmp_path):
    ended = CliRunner().invoke(app, ["shepherd", "strombom", flag, "--out", str(tmp_path / "out")])
    assert ended.exit_code == 2
    assert not (tmp_path / "out").exists()
