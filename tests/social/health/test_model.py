import json
import math
from pathlib import Path

import numpy as np
import pytest

from herdtag import InputError
from herdtag.social.health import HealthModel
from herdtag.social.health.inputs import COLUMNS, source_columns

FORMATS = Path(__file__).parents[2] / "formats"


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_model_scores_as_it_did_and_saves_whole(version, tmp_path):
    path = FORMATS / f"health-model-v{version}.json"
    sample, model = json.loads(path.read_text()), HealthModel.load(path)
    rows = np.linspace(-3, 3, len(COLUMNS), dtype=np.float32)[None]
    assert model.score(rows)[0][0] == pytest.approx(sample["training"]["sample_score"], abs=1e-4)
    rows[:, source_columns(["positions"])] = np.nan
    assert model.find_thresholds(rows).tolist() == [[1, 4]]
    daily = sample.get("daily", {"weights": HealthModel.load().daily.weights.tolist()})
    assert model.daily.weights.tolist() == daily["weights"]
    assert HealthModel.load(model.save(tmp_path / "again.json")).digest == model.digest


def test_a_damaged_or_newer_model_is_refused(tmp_path):
    good = json.loads(HealthModel.load().save(tmp_path / "model.json").read_text())
    assert HealthModel.load(tmp_path / "model.json").digest == HealthModel.load().digest
    for change, words in (
        ({"format_version": 3}, "Upgrade"),
        ({"layers": good["layers"][1:]}, "no whole"),
        ({"thresholds": [[math.nan] * 2] * 32}, "no whole"),
        ({"columns": good["columns"][::-1]}, "no whole"),
        ({"layers": "text"}, "no whole"),
        ({"daily": None}, "no whole"),
        ({"daily": good["daily"] | {"thresholds": [[1, 1], [1, 2]]}}, "no whole"),
        ({"daily": good["daily"] | {"features": good["daily"]["features"][::-1]}}, "no whole"),
        ({"daily": good["daily"] | {"training": {"end": "soon"}}}, "no whole"),
    ):
        (tmp_path / "bad.json").write_text(json.dumps(good | change))
        with pytest.raises(InputError, match=f"bad.json: .*{words}"):
            HealthModel.load(tmp_path / "bad.json")
