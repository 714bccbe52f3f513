"""Find a course by its name or its file, and check that it can be played."""

from pathlib import Path

from herdtag.errors import InputError, did_you_mean
from herdtag.preset_files import SUFFIXES, read_preset
from herdtag.readers.files import naming
from herdtag.shepherd.game.course import Course
from herdtag.shepherd.game.survey import survey

BUILT_IN = ("gap", "spiral", "maze")


def load_course(name_or_path: str | Path) -> Course:
    """Read a course, and check that it can be played.

    Parameters
    ----------
    name_or_path
        `gap`, `spiral`, `maze`, or the path of a YAML file.

    Returns
    -------
    Course
        The course.
    """
    path = Path(name_or_path)
    if name_or_path in BUILT_IN:
        path = Path(__file__).with_name(f"{name_or_path}.yaml")
    elif path.suffix.lower() not in SUFFIXES and not path.is_file():
        choices = f"Choose {', '.join(BUILT_IN)} or a .yaml file."
        hint = did_you_mean(str(name_or_path), BUILT_IN, otherwise=choices)
        raise InputError(f"Unknown course {str(name_or_path)!r}. {hint}")
    values = read_preset(path)
    with naming(path):
        course = Course.from_mapping({"name": path.stem, **values})
        survey(course)
    return course
