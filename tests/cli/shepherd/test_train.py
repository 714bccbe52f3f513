import importlib.util
from pathlib import Path

import pandas as pd
import pytest

import herdtag
from herdtag import extras
from herdtag.shepherd.learning.demonstrations import Demonstrations
from herdtag.shepherd.learning.policy import load_policy
from tests.cli.shepherd.test_evaluate import as_json, empty_folder, run_cli  # noqa: F401
from tests.shepherd.learning.test_train import FORMATS, TINY

OLD_POLICY = FORMATS / "shepherd-policy-v1.npz"


def needs(module, extra):
    return pytest.mark.skipif(
        not importlib.util.find_spec(module), reason=f"needs the {extra} extra"
    )


def test_collect_subsamples_and_stacks():
    line = "shepherd collect --teacher strombom --drives 4 --flock 2-3 time_limit_s=3 --out here"
    first, second = as_json(f"{line} --every 5 --frames 3"), as_json(f"{line} --every 1 --jobs 1")
    assert (first["samples"], second["samples"], first["teacher"]) == (24, 120, "strombom")
    assert Demonstrations.load(first["file"]).stacked().shape == (24, 3 * 65)
    plain = as_json(f"{line} --every 5 --frames 3 extended_observation=false")
    assert Demonstrations.load(plain["file"]).stacked().shape == (24, 3 * 32)
    assert "labelled by strombom, from 4 simulated drives of rl" in (
        run_cli(f"{line} --driver rl").stdout
    )
    assert len(list(Path("here").iterdir())) == 4


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("collect --teacher rl", "not an analytic dog"),
        (
            "collect --driver sweeper",
            "--driver takes a learnt policy. For sweeper, give the override teacher=sweeper",
        ),
        ("collect --driver rl --every 2", "rl was made with every_steps=4"),
        ("collect --flock 2,8", "has gaps"),
        ("collect --every 2 every_steps=3", "--every and the override every_steps= are both"),
        ("collect --drives 0", "--drives 0"),
        ("collect --simulator mujoko", "Did you mean mujoco?"),
        ("train ppo", "no trainer 'ppo'"),
        ("train bc --from rl", "--from goes with"),
        ("train rl --from lost.npz", "lost.npz: there is no such file"),
        ("train rl --from bc --demos any.npz", "Drop --demos"),
        ("train bc bc.drives=0", "nothing to clone. Give files of demonstrations with --demos."),
        ("train rl rl.rounds=5,10", "rl.rounds has several values"),
        (f"train rl --from {OLD_POLICY} extended_observation=true", "lacks the extended"),
        ("train rl --from rl extended_observation=false", "rl needs the extended"),
        ("train seed=1,2", "seed has several values"),
        ("train kl_weight=0", "Did you mean rl.kl_weight?"),
        ("train rl=agressive", "Did you mean aggressive?"),
        ("train evolve.course=mase", "maze"),
        ("train bc", 'pip install -e ".[learn]"'),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(line, message, monkeypatch):
    monkeypatch.setitem(extras._LIBRARIES, "learn", ("not_installed", "PyTorch"))
    ended = run_cli(f"shepherd {line}", code=2)
    assert message in ended.stderr
    assert (ended.stdout, list(Path().iterdir())) == ("", [])


def test_evolving_replaces_nobodys_network():
    Path("evolved.npz").write_text("mine")
    ended = run_cli("shepherd train evolve --out .", code=2)
    assert "would be replaced. Choose another --out." in ended.stderr
    with pytest.raises(herdtag.InputError, match="Choose another `out`"):
        herdtag.train_shepherd("evolve", out=".")
    assert Path("evolved.npz").read_text() == "mine"


def test_keys_lists_the_trainers_settings():
    keys = as_json("keys --task training")
    assert keys["rl"]["presets"] == ["aggressive", "default", "no_kl"]
    assert {"teacher", "bc.epochs", "dagger.rounds", "evolve.generations"} <= keys.keys()


@pytest.mark.proof
@needs("torch", "learn")
def test_one_command_makes_every_policy_and_each_can_be_used():
    Path("mine.yaml").write_text("generations: 2\ncourse: gap\n")
    line = f"shepherd train {TINY} evolve=mine.yaml --jobs 1 --out dogs"
    made = as_json(line)
    assert list(made["validation"]) == ["sweeper", "bc", "dagger", "rl"]
    assert len(pd.read_csv(made["evolved_curves"])) == 2
    assert Path(made["plot"]).read_bytes().startswith(b"\x89PNG")
    assert "dogs/evolved.npz" in run_cli(line).stdout
    rated = as_json(f"shepherd eval --policy {made['bc']},{made['rl']} --flock 1 --seeds 1")
    assert list(rated["policies"]) == ["dogs/bc.npz", "dogs/rl.npz"]


@pytest.mark.proof
@needs("mujoco", "physics")
@pytest.mark.parametrize("driver", ["", "--driver bc"])
def test_collection_in_mujoco(driver):
    made = as_json(f"shepherd collect --simulator mujoco --drives 3 --flock 1-2 --jobs 1 {driver}")
    assert (made["success"], made["lidar"]["noise_m"]) == (1, 0.06)
    demos = Demonstrations.load(made["file"])
    # The clone has never seen MuJoCo, so it agrees with these labels only if they mean the same.
    agreement = (load_policy("bc").network(demos.stacked()) * demos.actions).sum(axis=1)
    assert (agreement > 0).mean() > 0.85
