"""`herdtag health train`"""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from herdtag.cli import common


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
    """Train a model on simulated herds, for another tag, GPS error or way of grazing.

    Example: herdtag health train gps=collar_canopy --out canopy
    """
    from herdtag.files import folder_and_name, output_folder, unused_input_path
    from herdtag.social.health import training
    from herdtag.study.runner import count_workers

    base, workers = training.plan_training(overrides or [], config_dir), count_workers(jobs)
    out, name = folder_and_name(out, "model.json")
    folder = output_folder(out)  # first, so that a bad one does not cost the training
    model = training.run_training(base, herds or training.DEFAULT_HERDS, workers, overrides or [])
    path = model.save(unused_input_path(folder / name))
    if as_json:
        common.print_json({"model": path, "digest": model.digest, **model.training})
    else:
        print(f"Trained on {model.training['herds']:,} simulated herds: {path}")
        check = ["herdtag", "health", "eval", *(o for o in overrides or () if o[:5] != "seed=")]
        print(f"To measure it: {shlex.join([*check, '--model', str(path)])}")
