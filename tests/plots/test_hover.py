"""Point at the report's marks in Chromium, finding each by its colour in a screenshot."""

import io
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from typer.testing import CliRunner

import herdtag
from herdtag.cli import app
from tests.server.pages.conftest import browser  # noqa: F401

mpl.use("Agg")
pytestmark = pytest.mark.proof

FORMATS = Path(__file__).parents[1] / "formats"
WARNING = "controller.warning_m"
NAIVE_RGB = (0xD5, 0x5E, 0x00)


@pytest.fixture
def open_report(browser, tmp_path):  # noqa: F811
    def open_(results, width_px=1200):
        (path,) = herdtag.save_plots(results, tmp_path / "page.html")
        page = browser.new_page(viewport={"width": width_px, "height": 900}, offline=True)
        page.goto(path.as_uri())
        return page

    return open_


def shown_facts(page):
    tip = page.locator("[role=tooltip]:visible")
    assert tip.count() == 1
    box = tip.bounding_box()
    assert 0 <= box["x"] <= page.viewport_size["width"] - box["width"]
    return dict(zip(*(tip.locator(tag).all_inner_texts() for tag in ("dt", "dd")), strict=True))


@pytest.mark.parametrize("width_px", [1200, 700])
def test_pointing_at_a_drawn_mark_gives_its_settings_and_outcome(open_report, width_px):
    dataset = herdtag.load(FORMATS / "results-v1.nc")
    page = open_report(dataset, width_px)
    picture = page.get_by_alt_text(f"breaches by {WARNING}".replace("_", " "))
    pixels = np.asarray(Image.open(io.BytesIO(picture.screenshot())).convert("RGB"), int)
    is_mark = ndimage.binary_erosion(np.abs(pixels - NAIVE_RGB).sum(axis=2) < 40, np.ones((3, 3)))
    found, count = ndimage.label(is_mark)
    centres = sorted(
        ndimage.center_of_mass(is_mark, found, range(1, count + 1)), key=lambda c: c[1]
    )
    box = picture.bounding_box()
    for width_m, (y, x) in zip((5, 10), centres[:2], strict=True):  # the third is the legend's
        page.mouse.move(box["x"] + x, box["y"] + y)
        facts = shown_facts(page)
        assert (facts["response"], facts[WARNING]) == ("naive", f"{width_m} m")
        mean = (
            dataset["true_breaches_per_cow_day"]
            .sel({"response": "naive", WARNING: width_m})
            .mean()
            .item()
        )
        assert float(facts["True breaches per cow-day"].split()[0]) == pytest.approx(
            mean, rel=0.005
        )
    page.mouse.move(1, 1)
    assert page.locator("[role=tooltip]:visible").count() == 0


def test_every_setting_can_be_reached_and_never_is_a_word(open_report):
    page = open_report(FORMATS / "results-v3.nc")
    main, marks = page.locator("figure:has(img[alt='breach vs battery'])"), []
    for spot in main.locator(".spot").all():
        spot.hover()
        marks += page.locator("[role=tooltip]:visible dl").all_inner_texts()
    assert len(set(marks)) == 12
    assert any("battery days\nnever" in mark for mark in marks)


def test_a_users_text_stays_text(open_report):
    name = '"><img src=x onerror=alert(1)><dd>&amp;'
    dataset = herdtag.load(FORMATS / "results-v1.nc")
    renamed = dataset["response"].copy(data=[name, "b"]).variable
    page = open_report(dataset.assign_coords(response=renamed))
    page.keyboard.press("Tab")
    assert shown_facts(page)["response"] == name
    assert page.locator("img[src=x], script").count() == 0


@pytest.mark.proof
@pytest.mark.parametrize("values", ["true,false", "false,true"])
def test_a_key_that_is_true_or_false_is_drawn_and_reported(values, tmp_path):
    line = f"sweep cows=2 days=0.1 power.fuel_gauge={values} controller.warning_m=5,10 seed=1,2"
    ended = CliRunner().invoke(app, [*line.split(), "--out", str(tmp_path)], catch_exceptions=False)
    assert ended.exit_code == 0
    assert "fuel_gauge" in (tmp_path / "report.html").read_text()
