"""Tell which animal each row of a log belongs to."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from herdtag.errors import InputError, Message, Option
from herdtag.readers.tables import Source, Table
from herdtag.readers.tables.headers import Ranked, base_role
from herdtag.readers.tables.times import NAME_ANIMALS, TimeReader


def _spell(*nouns: str) -> tuple[str, ...]:
    ends = ("id", "", "no", "nr", "num", "number", "serial", "serialno", "serialnumber", "name")
    return (*(noun + end for noun in nouns for end in ends), *("id" + noun for noun in nouns))


# In order of preference, since a log may name both the animal and its tag.
ANIMAL_SPELLINGS = {
    "animal": Ranked(
        (
            *_spell("animal", "cow", "calf", "steer", "heifer", "sheep", "individual", "subject"),
            *("individuallocalidentifier", "calftag", "cattleid", "animaltag", "cowtag"),
        )
    ),
    "tag": Ranked(
        (
            *_spell("tag", "eartag", "collar", "neckband", "device", "logger", "tracker"),
            *("taglocalidentifier", "deveui", "eid", "rfid", "imei", "ctn", "unitid", "pttid"),
        )
    ),
    "id": Ranked(("serialnumber", "serialno", "serial")),  # or else of the row
}
_NO_ID = re.compile(
    r"(?i:|[#<]?n\.?/?a\.?>?|#nv|none|null|unknown|undefined|unassigned|#ref!|-+|\?+)|NaN|nan"
)
_MIN_NUMBERED_ROWS = 10
_POINT_TYPES = {*"TCVGD"}  # in a Columbus logger's TAG: track point, waypoint and so on
_ROUNDED = re.compile(r"[1-9]([.,]\d{1,9})?[eE]\+\d\d|[1-9]\.\d+e\+(1[5-9]|2\d)")


def read_animals_and_times(
    table: Table, source: Source, times: TimeReader, notices: list[str], *, elapsed: bool = False
) -> tuple["pd.Series[str]", "pd.Series[pd.Timestamp]"]:
    """Return each row's animal, which is "" for none, and its instant."""
    ids, *spares = _find_ids(table, notices) or [_name_by_source(table, source, notices)]
    for tags in spares:
        # A tag that has an animal in other rows was off it in these.
        if (is_blank := ids == "").any():
            is_blank &= ~tags.isin([*tags[~is_blank].unique(), *ids.unique(), ""])
        if is_blank.any():
            notices.append(f"Took {table.headers[str(tags.name)]} for animals that have no id.")
            ids = _replace_ids(ids, is_blank, tags)
    finest = max([ids, *spares], key=pd.Series.nunique) if spares else ids
    instants = times.read(table, finest, notices, elapsed=elapsed)
    for tags in spares:
        if shared := _find_shared_ids(ids, tags, instants):
            one, many = (table.headers[str(column.name)] for column in (ids, tags))
            cure = ("If that is one animal, give ", Option("columns", {"animal": one}), ".")
            took = f"Took the animals from {many} where {one} has several, such as {shared[0]!r}."
            notices.append(Message(took, cure=cure))
            is_shared = ids.isin(shared)
            if tags[is_shared].isin(ids[~is_shared].unique()).any():
                tags = ids.astype(object) + "/" + tags.astype(object)
            ids = _replace_ids(ids, is_shared, tags)
    return ids, instants


def find_simultaneous(
    ids: "pd.Series[str]", parts: "pd.Series[Any]", instants: "pd.Series[pd.Timestamp]"
) -> list[str]:
    """Return the ids whose parts, such as tags or tracks, overlap in time."""
    spans = instants.groupby([ids.rename("id"), parts.rename("part")]).agg(["min", "max"])
    # A part that several ids have, such as a gateway, is no animal.
    spans = spans[~spans.index.get_level_values("part").duplicated(keep=False)].sort_values("min")
    overlaps = spans["min"] < spans["max"].groupby("id").shift()
    return list(spans.index[overlaps].unique("id"))


def _find_shared_ids(
    ids: "pd.Series[str]", tags: "pd.Series[str]", instants: "pd.Series[pd.Timestamp]"
) -> list[str]:
    """Return the ids whose tags report side by side, and so are not one collar after another."""
    if tags.nunique() <= ids.nunique():
        return []
    return [name for name in find_simultaneous(ids, tags.where(tags != ""), instants) if name]


def _replace_ids(
    ids: "pd.Series[str]", where: "pd.Series[bool]", tags: "pd.Series[str]"
) -> "pd.Series[str]":
    return _rename(ids.astype(object).mask(where, tags.astype(object)), {})


def _find_ids(table: Table, notices: list[str]) -> list["pd.Series[str]"]:
    """Return the columns that may name animals, best first, with "" for a missing id."""
    keys, refusals = table.find(*ANIMAL_SPELLINGS), []
    columns: list[pd.Series[str]] = []
    for key in keys:
        ids, header = table.cells[key], table.headers[key]
        names = pd.Series(ids.unique(), dtype=object)
        if (is_missing := names.str.fullmatch(_NO_ID)).any():
            ids, names = _rename(ids, dict.fromkeys(names[is_missing], "")), names[~is_missing]
        if rounded := _find_rounded(names):
            refusals.append(table.quote(key, ids.index[ids == rounded][0]))
            if key in table.chosen:
                break
        elif key in table.chosen:
            return [ids]
        elif (
            base_role(key) == "id"
            and len(names) > 0.9 * len(ids)
            and (len(ids) >= _MIN_NUMBERED_ROWS or (len(ids) > 2 and len(keys) > 1))
        ):
            notices += [] if columns else [f"Took column {header} for row numbers, not animals."]
        elif len(names) and not (header == "TAG" and {"T"} <= {*names} <= _POINT_TYPES):
            columns.append(ids)
    if refusals and not columns:
        raise InputError(
            f"{refusals[0]}: a spreadsheet has rounded the ids, so animals cannot be told apart. "
            "Use the original file, or import the ids as text."
        )
    if columns and (columns[0].name != keys[0] or "animal#2" in keys):
        notices.append(f"Took the animals from {table.headers[str(columns[0].name)]}.")
    return columns


def _name_by_source(table: Table, source: Source, notices: list[str]) -> "pd.Series[str]":
    kind = "DataFrame" if isinstance(source, pd.DataFrame) else "file"
    cure = ("If there is such a column, give ", NAME_ANIMALS, ".")
    notices.append(Message(f"Found no column of animals, so took each {kind} for one.", cure=cure))
    name = "animal" if isinstance(source, pd.DataFrame) else animal_from_filename(Path(source))
    return pd.Series(name, table.cells.index, "category")


def animal_from_filename(path: Path) -> str:
    """Return the animal that a file is named for."""
    return re.sub(r"(?i)(\.[a-z]{3,4})?\.(gz|zip)$|\.[^.]*$", "", path.name)


def merge_spellings(
    ids: "pd.Series[str]", times: "pd.Series[pd.Timestamp]", notices: list[str]
) -> "pd.Series[str]":
    """Join ids that differ only in case, unless they report side by side as two animals do."""
    names = pd.Series(ids.astype("category").cat.categories)
    usual: dict[str, str] = {}
    for _, alike in names[names.str.casefold().duplicated(keep=False)].groupby(
        names.str.casefold()
    ):
        rows = pd.DataFrame({"id": ids, "time": times})[ids.isin(alike)].sort_values("time")
        changes = (rows["id"] != rows["id"].shift()).iloc[1:]
        listed = " and ".join(map(repr, alike))
        if (changes & (rows["time"].diff() == pd.Timedelta(0))).any() or changes.mean() > 0.75:
            notices.append(f"Took {listed} for different animals, as they report side by side.")
        elif changes.any():
            usual |= dict.fromkeys(alike, rows["id"].astype(str).mode()[0])
            notices.append(f"Took {listed} for one animal, as they never report at once.")
    return _rename(ids, usual) if usual else ids


def _rename(ids: "pd.Series[str]", names: dict[str, str]) -> "pd.Series[str]":
    labels = pd.Categorical(ids)
    renamed = pd.Categorical([names.get(name, name) for name in labels.categories])
    return pd.Series(renamed.take(labels.codes), ids.index, name=ids.name)


def _find_rounded(names: "pd.Series[str]") -> str | None:
    """Return an id such as 9.82E+14, or the 982000000000000 that saving it again makes."""
    long = names[names.str.fullmatch(r"\d{12,}")]
    is_filled_out = long.str.endswith("0" * 6).all()
    return next(iter([*names[names.str.fullmatch(_ROUNDED)], *long[: int(is_filled_out)]]), None)
