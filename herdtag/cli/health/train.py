"""`herdtag health train`"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from herdtag.cli import common
from herdtag.cli.reading import Columns, DayFirst, End, MaxSpeed, Start, Timezone, read_track_files


def train(
    overrides: common.Overrides = None,
    herds: Annotated[
        int | None,
        typer.Option(
            help="Herds to simulate. Half set the thresholds.",
            show_default="as for the model that ships",
            metavar="N",
            min=8,
            max=100_000,
        ),
    ] = None,
    tracks: Annotated[
        list[Path] | None,
        typer.Option(
            help="GPS logs, or a folder of them, of a healthy herd to learn from. Repeat for more.",
            show_default="keep the daily model that ships",
            metavar="FILE",
        ),
    ] = None,
    start: Start = None,
    end: End = None,
    columns: Columns = None,
    timezone: Timezone = None,
    day_first: DayFirst = None,
    max_speed_m_per_s: MaxSpeed = None,
    out: Annotated[
        Path | None,
        typer.Option(
            help="Folder for model.json, or a new file that ends in .json.",
            show_default="outputs/<date>/<time>",
            metavar="PATH",
        ),
    ] = None,
    jobs: common.Jobs = None,
    config_dir: common.ConfigDir = None,
    as_json: common.AsJson = False,
) -> None:
    """Train a model for another tag, GPS error or herd, on simulated herds and your own tracks.

    Example: herdtag health train gps=collar_canopy --out canopy
    """
    from herdtag.files import folder_and_name, output_folder, unused_input_path
    from herdtag.social.health import training
    from herdtag.study.runner import count_workers

    base, workers = training.plan_training(overrides or [], config_dir), count_workers(jobs)
    read = tracks and read_track_files(tracks, columns, timezone, day_first, max_speed_m_per_s)
    fixes = training.select_fixes(read or None, start, end)
    out, name = folder_and_name(out, "model.json")
    folder = output_folder(out)  # first, so that a bad one does not cost the training
    herds = herds or training.DEFAULT_HERDS
    model = training.run_training(base, herds, workers, overrides or [], fixes)
    path = model.save(unused_input_path(folder / name))
    if as_json:
        record = {**model.training, "tracks": model.daily.training}
        common.print_json({"model": path, "digest": model.digest, **record})
    else:
        real = f" and {model.daily.training['cow_days']:,} real cow-days" if tracks else ""
        print(f"Trained on {model.training['herds']:,} simulated herds{real}: {path}")
        check = ["herdtag", "health", "eval", *(o for o in overrides or () if o[:5] != "seed=")]
        print(f"To measure it: {shlex.join([*check, '--model', str(path)])}")
