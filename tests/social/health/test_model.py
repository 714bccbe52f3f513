import json
import math
from pathlib import Path

import numpy as np
import pytest

from herdtag import InputError
from herdtag.social.health import HealthModel
from herdtag.social.health.inputs import COLUMNS

FORMATS = Path(__file__).parents[2] / "formats"


def test_a_model_of_version_1_scores_as_it_did():
    sample = json.loads((FORMATS / "health-model-v1.json").read_text())
    model = HealthModel.load(FORMATS / "health-model-v1.json")
    rows = np.linspace(-3, 3, len(COLUMNS), dtype=np.float32)[None]
    assert model.score(rows)[0][0] == pytest.approx(sample["training"]["sample_score"], abs=1e-4)


def test_a_damaged_or_newer_model_is_refused(tmp_path):
    good = json.loads(HealthModel.load().save(tmp_path / "model.json").read_text())
    assert HealthModel.load(tmp_path / "model.json").digest == HealthModel.load().digest
    for change, words in (
        ({"format_version": 2}, "Upgrade"),
        ({"layers": good["layers"][1:]}, "no whole"),
        ({"thresholds": [[math.nan] * 2] * 32}, "no whole"),
        ({"columns": good["columns"][::-1]}, "no whole"),
        ({"layers": "text"}, "no whole"),
    ):
        (tmp_path / "bad.json").write_text(json.dumps(good | change))
        with pytest.raises(InputError, match=f"bad.json: .*{words}"):
            HealthModel.load(tmp_path / "bad.json")
