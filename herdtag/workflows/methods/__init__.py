"""A study's methods for a paper: a paragraph, its parameters, and the command that repeats it."""

import dataclasses
import re
import textwrap
from pathlib import Path

import pandas as pd
import xarray as xr

from herdtag.errors import InputError, warn
from herdtag.files import escape_formula, names_a_file, output_folder, write_unless_same
from herdtag.study.results import load
from herdtag.workflows.methods.command import find_command
from herdtag.workflows.methods.paragraph import write_paragraph
from herdtag.workflows.methods.parameters import tabulate_parameters
from herdtag.workflows.methods.record import StudyRecord

_TEXT_NAME, _TABLE_NAME = "methods.md", "parameters.csv"


@dataclasses.dataclass(frozen=True)
class Methods:
    """What a paper must say of a study. Printing it gives Markdown.

    Attributes
    ----------
    paragraph
        What was simulated, how often, and how the intervals were found.
    parameters
        A row for each setting: `key`, `meaning`, `value`, `unit`, `basis` and `source`.
    presets
        What each preset's file says of its origin, by "GROUP=NAME".
    command
        The command that repeats the study.
    notes
        What the command needs, and why its results might differ.
    warnings
        The warnings that the study gave.
    """

    paragraph: str
    parameters: pd.DataFrame
    presets: dict[str, str]
    command: str
    notes: list[str]
    warnings: list[str]

    def __str__(self) -> str:
        rows = [list(self.parameters.columns), *self.parameters.to_numpy().tolist()]
        lines = [f"| {' | '.join(map(_escape, row))} |" for row in rows]
        lines.insert(1, "|---" * len(rows[0]) + "|")
        presets = [f"{name}: {text}" for name, text in self.presets.items()]
        parts = [
            "## Methods",
            _escape(self.paragraph),
            *(["## Warnings from the study", _list(self.warnings)] if self.warnings else []),
            "## Parameters",
            "\n".join(lines),
            _list(presets),
            "## To repeat the study",
            textwrap.indent(self.command, "    "),
            _list(self.notes),
        ]
        return "\n\n".join(filter(None, parts)) + "\n"

    def save(self, out: str | Path) -> list[Path]:
        """Write the text as Markdown, and the parameters as CSV.

        Parameters
        ----------
        out
            A folder for `methods.md` and `parameters.csv`, or a .md or .csv file for one of them.

        Returns
        -------
        list of Path
            The files. One that differs is never replaced: the new one is `methods-2.md` or so.
        """
        table = self.parameters.map(_escape_cell).to_csv(index=False, lineterminator="\n")
        contents, folder = {_TEXT_NAME: str(self), _TABLE_NAME: table}, Path(out)
        if names_a_file(out):
            by_suffix = {Path(name).suffix: text for name, text in contents.items()}
            if (suffix := folder.suffix.lower()) not in by_suffix:
                raise InputError(f"Cannot write {out}: give a folder, or a .md or .csv file.")
            contents, folder = {folder.name: by_suffix[suffix]}, folder.parent
        output_folder(folder)
        paths = [write_unless_same(folder / name, text.encode()) for name, text in contents.items()]
        for name, path in zip(contents, paths, strict=True):
            if path.name != name:
                warn(f"{folder / name} holds other text, and is kept. This one is {path}.")
        return paths


def methods(results: xr.Dataset | str | Path, *, config_dir: str | Path | None = None) -> Methods:
    """Describe a study for a paper, from what its results record.

    Parameters
    ----------
    results
        What `sweep`, `optimize`, `sensitivity` or `plan_trial` returned, or its file or folder.
    config_dir
        The folder of your own presets, if the study had one. The results do not record it.

    Returns
    -------
    Methods
        The `paragraph`, the table of `parameters` and the `command`. `save` writes them.
    """
    study = StudyRecord(results if isinstance(results, xr.Dataset) else load(results), config_dir)
    parameters, presets = tabulate_parameters(study)
    command, notes = find_command(study)
    paragraph = write_paragraph(study, parameters)
    return Methods(paragraph, parameters, presets, command, notes, study.warnings)


def _list(items: list[str]) -> str:
    return "\n".join(f"- {_escape(item)}" for item in items)


def _escape(text: str) -> str:
    """Keep a user's names from being read as Markdown or HTML."""
    return re.sub(r"[\\`*<\[|$]|(?<![^\W_])_", r"\\\g<0>", " ".join(text.split()))


def _escape_cell(cell: str) -> str:
    return cell if re.fullmatch(r"-[\d.]+", cell) else str(escape_formula(cell))
