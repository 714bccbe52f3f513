"""Each trainer, briefly. A test that needs PyTorch skips without it."""

import importlib.util
import shutil
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
import pytest

import herdtag
from herdtag.errors import InputError
from herdtag.shepherd.learning.demonstrations import Demonstrations
from herdtag.shepherd.learning.policy import load_policy
from herdtag.shepherd.learning.rollouts import validate
from herdtag.shepherd.learning.settings import LearningSettings

mpl.use("Agg")

pytestmark = [
    pytest.mark.proof,
    pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs the learn extra"),
]

FORMATS = Path(__file__).parents[2] / "formats"
TINY = (
    "frames=1 time_limit_s=8 validation_drives=3 bc.drives=6 bc.width=4 bc.depth=1 bc.epochs=3 "
    "bc.batch=32 dagger.rounds=3 dagger.drives=3 rl.rounds=4 rl.critic_rounds=1 rl.fields=3 "
    "rl.choices=12 rl.batch=18"
)


def train(goal, overrides, out, jobs=1, **options):
    return herdtag.train_shepherd(goal, overrides, out=out, jobs=jobs, **options)


def validate_unseen(path, drives=100, **changes):
    """Rate a policy on starts that its training never met."""
    policy = load_policy(path)
    settings = LearningSettings(seed=99, frames=policy.frames, validation_drives=drives, **changes)
    return validate(settings, policy.network, 1)


def test_cloning_learns_to_pen(tmp_path):
    overrides = "frames=1 most_sheep=3 bc.drives=400 bc.width=64 bc.batch=128 validation_drives=20"
    trained = train("bc", overrides, tmp_path)
    assert trained.learning["error"].iloc[-1] < 0.75 * trained.learning["error"].iloc[0]
    assert validate_unseen(trained.paths["bc"], most_sheep=3).success > 0.7


def test_dagger_mends_a_clone_of_an_unperturbed_teacher(tmp_path):
    overrides = (
        "frames=1 most_sheep=3 bc.drives=60 bc.shoved_share=0 bc.width=64 bc.batch=128 "
        "dagger.drives=100 dagger.epochs=4 validation_drives=20"
    )
    paths = train("dagger", overrides, tmp_path).paths
    before, after = (
        validate_unseen(paths[name], most_sheep=3).success for name in ("bc", "dagger")
    )
    assert after > max(before + 0.2, 0.7)


def test_ppo_makes_the_clone_quicker_and_the_kl_penalty_holds_it_back(tmp_path):
    overrides = "rl.rounds=24 rl.critic_rounds=4 rl.choices=64 validation_drives=1"
    free = train("rl", overrides, tmp_path / "free", start="bc")
    # Times vary so much over the range of sheep that 100 drives cannot show 5 s.
    assert validate_unseen(free.paths["rl"], 1500).time_s < validate_unseen("bc", 1500).time_s - 5
    brief = "rl.rounds=4 rl.critic_rounds=0 rl.fields=32 rl.batch=256 validation_drives=1"
    loose, tied = (
        train("rl", f"{brief} {more}", tmp_path / more, start="bc").learning["kl"].iloc[-1]
        for more in ("rl=no_kl", "rl.kl_weight=10")
    )
    assert tied < loose / 5


def test_advantages_are_the_sums_that_define_them():
    from herdtag.shepherd.learning.ppo import estimate_advantages

    rng = np.random.default_rng(0)
    rewards, values, next_values = rng.normal(size=(3, 30, 4))
    is_last = rng.random((30, 4)) < 0.2
    found = estimate_advantages(rewards, values, next_values, is_last, 0.9, 0.8)
    errors = rewards + 0.9 * next_values - values
    for time, field in np.ndindex(30, 4):
        end = next((t for t in range(time, 30) if is_last[t, field]), 29)
        wanted = sum(0.72 ** (t - time) * errors[t, field] for t in range(time, end + 1))
        assert found[time, field] == pytest.approx(wanted, abs=1e-5)


def test_numpy_runs_a_policy_as_pytorchs_own_layers_do():
    import torch

    from herdtag.shepherd.learning.trainer import TorchNetwork

    network, modules = load_policy("rl").network, []
    for weights, biases in network.layers:
        modules += [linear := torch.nn.Linear(*weights.shape), torch.nn.ReLU()]
        linear.load_state_dict({"weight": torch.tensor(weights.T), "bias": torch.tensor(biases)})
    inputs = herdtag.collect_demonstrations(drives=2).stacked()
    learner = TorchNetwork(network)
    for model in (torch.nn.Sequential(*modules[:-1]), learner):
        np.testing.assert_allclose(model(torch.tensor(inputs)).detach(), network(inputs), atol=1e-4)
    np.testing.assert_array_equal(learner.network()(inputs), network(inputs))


def test_neither_jobs_nor_stopping_after_any_step_changes_a_result(tmp_path, monkeypatch):
    from herdtag.shepherd.learning import pipeline

    whole = train("rl", TINY, tmp_path / "whole", jobs=3)
    write, stops = pipeline.write_archive, 0

    def write_and_stop(*arguments):
        write(*arguments)
        raise KeyboardInterrupt

    monkeypatch.setattr(pipeline, "write_archive", write_and_stop)
    while True:
        try:
            resumed = train("rl", TINY, tmp_path / "resumed")
            break
        except KeyboardInterrupt:
            stops += 1
    assert stops == 3 + 3 + 4
    for name in ("bc", "dagger", "rl"):
        assert load_policy(resumed.paths[name]).digest == load_policy(whole.paths[name]).digest
    pd.testing.assert_frame_equal(*(e.learning.drop(columns="spent_s") for e in (whole, resumed)))


def test_a_folder_goes_on_to_later_trainers_and_refuses_other_work(tmp_path):
    clone = train("bc", TINY, tmp_path).paths["bc"]
    written = clone.stat().st_mtime_ns
    assert train("rl", f"{TINY} rl.clip=0.1", tmp_path).paths["plot"].exists()
    assert clone.stat().st_mtime_ns == written
    with pytest.raises(InputError, match=r"rl-checkpoint.npz: .* rl.clip=0.1, and this is 0.2"):
        train("rl", TINY, tmp_path)
    with pytest.raises(InputError, match=r"bc-checkpoint.npz: .* seed=1, and this is 2"):
        train("rl", f"{TINY} seed=2", tmp_path)
    train("rl", "rl.rounds=1 rl.fields=2 validation_drives=1", tmp_path / "other", start="bc")
    with pytest.raises(InputError, match=r"made with `start`=\w+, and .* another `out`"):
        train("rl", "rl.rounds=1 rl.fields=2 validation_drives=1", tmp_path / "other", start="rl")
    (tmp_path / "bc-checkpoint.npz").unlink()
    with pytest.raises(InputError, match=r"bc\.npz would be replaced"):
        train("bc", TINY, tmp_path)


def test_collected_files_are_what_is_cloned(tmp_path):
    files = [
        herdtag.collect_demonstrations(f"every_steps=5 frames={frames}", drives=2).save(
            tmp_path / f"{frames}.npz"
        )
        for frames in (2, 3)
    ]
    trained = train("bc", "bc.epochs=1 validation_drives=1", tmp_path, demos=files)
    policy = load_policy(trained.paths["bc"])
    assert (policy.frames, policy.every_steps) == (2, 5)
    assert trained.learning["frames"][0] == sum(len(Demonstrations.load(f).actions) for f in files)
    with pytest.raises(InputError, match=r"2\.npz was made with every_steps=5, and this has 4"):
        train("dagger", "", tmp_path, start="bc", demos=files)


def test_a_version_1_policy_and_its_demonstrations_can_be_trained_on(tmp_path):
    old, demos = FORMATS / "shepherd-policy-v1.npz", FORMATS / "demonstrations-v1.npz"
    brief = TINY.replace("frames=1 ", "")
    for goal, options in (
        ("rl", {"start": old}),
        ("dagger", {"start": old}),
        ("bc", {"demos": [demos]}),
    ):
        assert load_policy(train(goal, brief, tmp_path / goal, **options).paths[goal]).width == 32


@pytest.mark.parametrize(
    ("version", "overrides"), [(1, "randomise=none extended_observation=false"), (2, "")]
)
def test_a_stored_checkpoint_still_resumes(version, overrides, tmp_path, capsys):
    shutil.copy(FORMATS / f"checkpoint-v{version}.npz", tmp_path / "bc-checkpoint.npz")
    assert train("bc", f"{TINY} {overrides}", tmp_path).learning["step"].tolist() == [1, 2, 3]
    assert "Resuming bc after step 1 of 3" in capsys.readouterr().err
