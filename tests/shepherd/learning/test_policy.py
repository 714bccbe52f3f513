"""Learnt policies and demonstrations: their files, and running them. None needs PyTorch."""

import io
import json
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest

import herdtag
from herdtag.errors import InputError
from herdtag.shepherd.agent import POLICIES
from herdtag.shepherd.dog import Dog
from herdtag.shepherd.learning import rollouts
from herdtag.shepherd.learning.demonstrations import Demonstrations, Notes
from herdtag.shepherd.learning.network import Network
from herdtag.shepherd.learning.policy import SHIPPED, LearntPolicy, PolicyRunner, load_policy
from herdtag.shepherd.learning.settings import Cloning, Dagger, LearningSettings, Randomisation
from herdtag.shepherd.review.recording import record_drive
from herdtag.shepherd.settings import Drive
from herdtag.shepherd.task import ShepherdTask
from herdtag.shepherd.world import init_world, run_drive

FORMATS = Path(__file__).parents[2] / "formats"


def small_policy(frames=3, every_steps=2, seed=0, width=32):
    rng = np.random.default_rng(seed)
    shapes = ((width * frames, 5), 5, (5, 2), 2)
    arrays = [rng.normal(size=shape).astype(np.float32) for shape in shapes]
    network = Network(tuple(zip(arrays[::2], arrays[1::2], strict=True)))
    return LearntPolicy(network, frames, every_steps, {"by": "chance"})


def test_a_runner_stacks_as_demonstrations_do_and_holds_between_frames():
    policy = small_policy()
    obs = np.random.default_rng(1).normal(size=(10, 32)).astype(np.float32)
    demos = Demonstrations(np.tile(obs[::2], (2, 1)), np.zeros((10, 2)), np.array([5, 5]), 3, 2)
    assert demos.stack_rows()[3:8].tolist() == [
        *([1, 2, 3], [2, 3, 4]),
        *([5, 5, 5], [5, 5, 6], [5, 6, 7]),
    ]
    wanted = policy.network(demos.stacked()[5:]).repeat(2, axis=0)
    np.testing.assert_allclose(list(map(PolicyRunner(policy), obs)), wanted, rtol=1e-4)


@pytest.mark.proof
def test_the_dog_object_the_recording_and_the_evaluation_are_one_drive():
    drive = Drive(policy="rl", sheep=3, seed=5, time_limit_s=30)
    recording, dog = record_drive(drive), Dog("rl")
    run_drive(worlds := init_world(drive), load_policy("rl"))
    assert worlds["dog"]["heading_rad"][0] == recording.heading_rad[-1]
    wheels = [
        dog.step(ranges_m, (place.real, place.imag, heading_rad))
        for ranges_m, place, heading_rad in zip(
            recording.ranges_m, recording.dog_m, recording.heading_rad, strict=True
        )
    ]
    turns_rad = np.diff(wheels)[:-1, 0] * 0.038 / 0.28 * 0.1
    np.testing.assert_allclose(turns_rad, np.diff(np.unwrap(recording.heading_rad)), atol=1e-9)


@pytest.mark.proof
@pytest.mark.parametrize("teacher", ["strombom", "sequential", "sweeper"])
@pytest.mark.parametrize("is_student", [False, True])
def test_compiled_collection_is_what_a_dog_would_record(teacher, is_student, tmp_path, monkeypatch):
    policy = small_policy(frames=2, every_steps=3, width=65)
    settings = LearningSettings(
        **{"teacher": teacher, "frames": 2, "every_steps": 3, "time_limit_s": 3},
        bc=Cloning(shoved_share=0),
        dagger=Dagger(teacher_share=0),
        randomise=Randomisation(real_share=0, flock_factor=1, faulty_share=0),
    )
    starts = rollouts.Starts(np.array([7]), np.array([6]))
    monkeypatch.setattr(rollouts, "draw_starts", lambda *_: starts)
    driver = policy.network if is_student else None
    demos, success = rollouts.record_demonstrations(
        settings, 1, np.random.default_rng(0), driver, 2
    )

    name = str(policy.save(tmp_path / "student.npz")) if is_student else teacher
    recording = record_drive(Drive(policy=name, sheep=6, seed=7, time_limit_s=3))
    dog, notes = Dog(name, teacher=teacher), Notes(2, 3)
    for step, place in enumerate(recording.dog_m[:-1]):
        dog.step(recording.ranges_m[step], (place.real, place.imag, recording.heading_rad[step]))
        notes.add(dog)
    recorded = notes.finish()
    assert (success, demos.lengths.tolist(), recorded.lengths.tolist()) == (0, [10], [10])
    np.testing.assert_allclose(demos.observations, recorded.observations, atol=1e-3)
    np.testing.assert_allclose(demos.actions, recorded.actions, atol=1e-3)


@pytest.mark.proof
def test_an_analytic_dog_can_be_advised_by_another():
    recording = record_drive(Drive(policy="strombom", time_limit_s=6))
    both, one, other = Dog("strombom", teacher="sequential"), Dog("strombom"), Dog("sequential")
    for step, place in enumerate(recording.dog_m):
        for dog in (both, one, other):
            dog.step(
                recording.ranges_m[step], (place.real, place.imag, recording.heading_rad[step])
            )
    assert both.action == one.action != other.action == both.advice


def test_mixed_actions_have_the_shares_that_are_set():
    settings = LearningSettings(bc=Cloning(shoved_share=0.2), dagger=Dagger(teacher_share=0.7))
    wanted, rng = np.full((20_000, 2), 5, np.float32), np.random.default_rng(0)
    perturbed = rollouts.mix_actions(settings, wanted, rng, is_student=False)
    mixed = rollouts.mix_actions(settings, wanted, rng, is_student=True)
    assert (abs(perturbed) <= 1).all(axis=1).mean() == pytest.approx(0.2, abs=0.01)
    assert np.isnan(mixed).all(axis=1).mean() == pytest.approx(0.7, abs=0.01)


def test_training_meets_every_size_and_no_start_of_an_evaluation():
    settings = LearningSettings(fewest_sheep=3, most_sheep=5)
    seeds, sheep = rollouts.draw_starts(settings, 300, np.random.default_rng(0))
    assert np.bincount(sheep).tolist() == [0, 0, 0, 100, 100, 100]
    with pytest.raises(InputError):
        Drive(seed=int(seeds.min()))


def test_a_sweep_knows_a_policy_by_its_weights(tmp_path):
    task, drive = ShepherdTask(), Drive(policy=str(tmp_path / "dog.npz"))
    identities = set()
    for seed in (0, 0, 1):
        small_policy(seed=seed).save(tmp_path / "dog.npz")
        identities.add(task.identify(task.prepare(drive)))
    assert len(identities) == 2


def test_version_1_files_still_open():
    policy = load_policy(FORMATS / "shepherd-policy-v1.npz")
    assert (policy.frames, policy.every_steps, policy.made) == (3, 2, {"by": "chance"})
    assert policy.digest == small_policy().digest
    demos = Demonstrations.load(FORMATS / "demonstrations-v1.npz")
    assert (demos.stacked().shape, demos.lengths.tolist()) == ((10, 128), [5, 5])
    assert demos.made["teacher"] == "sweeper"


def test_version_2_files_still_open():
    policy = load_policy(FORMATS / "shepherd-policy-v2.npz")
    assert (policy.width, policy.digest) == (65, small_policy(width=65).digest)
    new, old = (Demonstrations.load(FORMATS / f"demonstrations-v{n}.npz") for n in (2, 1))
    assert (new.stacked().shape, new.lengths.tolist()) == ((10, 260), [5, 5])
    assert Demonstrations.joined([new, old]).stacked().shape == (20, 128)


def test_a_version_1_policy_is_given_the_32_values_that_it_knows():
    policy = load_policy(FORMATS / "shepherd-policy-v1.npz")
    by_file, by_function = Dog(policy), Dog(PolicyRunner(policy).__call__)
    for ranges_m in np.random.default_rng(0).uniform(5, 5.1, (6, 180)):
        assert by_file.step(ranges_m, (1, 2, 3)) == by_function.step(ranges_m, (1, 2, 3))
    assert by_function.observation.shape == (32,)


def rewritten(source, path, about=(), **arrays):
    with np.load(source) as old:
        members = dict(old) | arrays
    members["about"] = np.array(json.dumps(json.loads(str(members["about"])) | dict(about)))
    np.savez(path, **{name: each for name, each in members.items() if each is not None})
    return path


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"about": {"format_version": 3}}, "format version 3.*Upgrade"),
        ({"about": {"format": "demonstrations"}}, "is a demonstrations file"),
        ({"about": {"frames": 4}}, "weights_0"),
        ({"about": {"every_steps": 0}}, "every_steps"),
        ({"biases_1": None}, "biases_1"),
        ({"weights_1": np.zeros((5, 3))}, "weights_1"),
        ({"weights_1": np.full((5, 2), np.nan)}, "not finite"),
        ({"weights_1": np.full((5, 2), 1e300)}, "not finite"),
        ({"weights_1": np.array([print], object)}, "not a shepherd policy file"),
    ],
)
def test_a_bad_policy_is_refused_by_name(change, message, tmp_path):
    path = rewritten(FORMATS / "shepherd-policy-v1.npz", tmp_path / "bad.npz", **change)
    with pytest.raises(InputError, match=f"bad.npz: .*{message}"):
        load_policy(path)


@pytest.mark.parametrize("lengths", [[5, 4], [11, -1], [], [2**62, 2**62, 2**62, 2**62, 10]])
def test_demonstrations_must_add_up(lengths, tmp_path):
    sample, lengths = FORMATS / "demonstrations-v1.npz", np.array(lengths, np.int64)
    with pytest.raises(InputError, match="do not add up"):
        Demonstrations.load(rewritten(sample, tmp_path / "bad.npz", lengths=lengths))


def test_a_damaged_file_is_refused_or_reads_the_same(tmp_path):
    whole, rng = (FORMATS / "shepherd-policy-v1.npz").read_bytes(), np.random.default_rng(0)
    with zipfile.ZipFile(other := io.BytesIO(), "w") as archive:
        archive.writestr("about.npy", b"\x93NUMPY\x01\x00\x04\x00{((\n")
    contents = [b"", b"text", other.getvalue()]
    for place in rng.integers(len(whole), size=60):
        contents += [whole[:place], whole[:place] + b"\xff" + whole[place + 1 :]]
    digests = set()
    for content in contents:
        (tmp_path / "dog.npz").write_bytes(content)
        try:
            digests.add(load_policy(tmp_path / "dog.npz").digest)
        except InputError:
            digests.add(None)
    assert digests == {None, small_policy().digest}


@pytest.mark.parametrize("name", SHIPPED)
def test_a_shipped_policy_was_made_by_the_defaults(name):
    made, defaults = load_policy(name).made, LearningSettings.flat_keys()
    settings = {key: each for key, each in made["settings"].items() if key != "trainers"}
    assert made["trainer"] == name
    assert settings == {key: defaults[key].default for key in settings}
    assert f"{name}.epochs" in settings


@pytest.mark.proof
def test_the_shipped_policies_meet_their_targets():
    table = herdtag.evaluate_shepherd(policy=["sweeper", "bc", "rl"], seeds=100)
    success, time_s = (table[name].unstack("policy") for name in ("success", "time_s"))
    assert success["bc"]["mean"] >= 0.9
    assert success["rl"]["mean"] >= 0.99
    assert success["rl"].min() >= 0.95
    assert (success["rl"] >= table["success_low"]["bc"]).all()
    assert time_s["rl"]["mean"] < time_s["sweeper"]["mean"]


@pytest.mark.proof
def test_the_shipped_rl_pens_real_sheep_more_surely_than_any_analytic_dog():
    success = herdtag.evaluate_shepherd("flock=real", policy=[*POLICIES, "rl"])["success"]
    assert success["rl"]["mean"] >= 0.97
    assert success["rl"].min() >= 0.9
    assert all(success["rl"]["mean"] > success[name]["mean"] for name in POLICIES)


@pytest.mark.proof
def test_running_a_policy_and_evolving_one_need_no_pytorch(tmp_path):
    program = (
        "import sys; import herdtag;"
        "herdtag.train_shepherd('evolve', 'evolve.generations=1 evolve.course=gap');"
        "print(herdtag.evaluate_shepherd(policy='rl', flock=2, seeds=1)['penned'].iloc[0]);"
        "print('torch' in sys.modules)"
    )
    ended = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert ended.stdout.split() == [b"2.0", b"False"], ended.stderr
