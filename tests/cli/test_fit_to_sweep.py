"""The way from a spreadsheet to a sweep, with the slips that a newcomer makes on it."""

from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import herdtag
from herdtag.cli import app
from herdtag.errors import HerdtagWarning
from tests.trial.response.trials import draw_log

SMALL = "cows=2 days=0.1 seed=1,2"


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def invoke(line, code=0):
    outcome = CliRunner().invoke(app, line)
    assert outcome.exit_code == code, outcome.output
    return " ".join(outcome.output.split())


def test_a_second_fit_into_one_folder_says_where_it_went():
    draw_log(1, cows=5, bursts=60).to_csv("log.csv")
    assert "earlier result" not in invoke("fit log.csv --out fit")
    assert "is kept. This one is fit/response-2.yaml" in invoke("fit log.csv --out fit")
    assert "Did you mean response=fit/response.yaml?" in invoke("sweep response=fit", 2)
    assert "first run: herdtag fit log.csv" in invoke("sweep response=log.csv", 2)


@pytest.mark.proof
def test_a_sweep_passes_on_the_warnings_of_its_fit():
    herdtag.fit(draw_log(1, cows=3, bursts=12)).save("loose.yaml")
    plain = invoke(f"sweep response=loose.yaml,trained {SMALL}")
    assert "could not fix p_initial or p_asymptote" in plain
    assert "whose uncertainty the intervals include" in plain
    assert "Own response: fit. Invented response curve: trained." in plain
    assert "few draws" not in invoke(f"sweep response=loose.yaml response.draw=0,1 {SMALL}")
    assert "could not fix" in invoke("sim response=loose.yaml cows=2 days=0.1")
    assert herdtag.fit(draw_log(1)).response.undetermined == ""


def test_a_blank_for_no_is_not_fitted_as_a_perfect_tag():
    log = draw_log(1, cows=5, bursts=60)
    log.assign(turned=log["turned"].map({1: "yes", 0: ""})).to_csv("log.csv")
    assert "only turns and blanks" in invoke("fit log.csv --out fit", 2)
    assert not Path("fit").exists()


def test_bad_cells_after_the_first_are_counted():
    log = draw_log(1, cows=5, bursts=60)
    log.assign(turned=log["turned"].astype(str).mask(log.index.isin([3, 8, 9]), "maybe")).to_csv(
        "log.csv"
    )
    assert "Also correct 2 later rows, next row 10." in invoke("fit log.csv", 2)


def test_a_second_sheet_and_an_unknown_sham_column_are_pointed_out():
    log = draw_log(1, cows=5, bursts=60).rename(columns={"sham": "Dummy cue"})
    log["turned"] = log["turned"].map({1: "ja", 0: "nein"}).mask(log.index == 3, "?")
    log["time"] = log["time"].dt.tz_localize(None)  # Excel has no time zones
    with pd.ExcelWriter("log.xlsx") as book:
        log[:180].to_excel(book, sheet_name="A", index=False)
        log[180:].to_excel(book, sheet_name="B", index=False)
    output = invoke("fit log.xlsx")
    assert "179 cues" in output
    assert "Sheet B has such a table too, and its 120 rows were not read" in output
    assert "--column sham=NAME" in output


def test_a_fit_names_flags_on_screen_and_in_its_file():
    draw_log(1, cows=5, bursts=60, shams=0).to_csv("log.csv")
    assert "--p-detect 0 is not valid" in invoke("fit log.csv --p-detect 0", 2)
    assert "--p-chance 1 is not valid" in invoke("fit log.csv --p-chance 1", 2)
    assert "give --p-chance" in invoke("fit log.csv --out fit")
    assert "--p-chance" in Path("fit/response.yaml").read_text()
    assert "give `p_chance`" in " ".join(herdtag.fit("log.csv").warnings)


def test_a_warning_names_the_users_own_line():
    with pytest.warns(HerdtagWarning) as caught:
        herdtag.sweep(SMALL)
    assert {each.filename for each in caught if each.category is HerdtagWarning} == {__file__}
