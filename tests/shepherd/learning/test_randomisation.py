"""The range of sheep and robots that a training meets."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

from herdtag.shepherd.evaluation import compose_drive
from herdtag.shepherd.learning.config import read_training_settings
from herdtag.shepherd.learning.randomisation import draw_drive
from herdtag.shepherd.learning.rollouts import WorldBatch
from herdtag.shepherd.learning.settings import LearningSettings
from herdtag.shepherd.settings import FlockModel


def table(models):
    return pd.DataFrame(map(dataclasses.asdict, models))


def test_drives_fill_the_stated_range_and_stay_in_it():
    settings, far = LearningSettings(), compose_drive(["flock=real", "robot=faulty"])
    drives, factor = [draw_drive(settings, seed) for seed in range(600)], 1.25
    flocks, ends = table(each.flock for each in drives), table([FlockModel(), far.flock])
    assert (flocks.min() * factor / ends.min()).between(1, 1.05).all()
    assert (flocks.max() / factor / ends.max()).between(0.95, 1).all()
    faulty = [each for each in drives if each.robot.is_faulty]
    assert len(faulty) / 600 == pytest.approx(settings.randomise.faulty_share, abs=0.05)
    shares = (table(each.robot for each in faulty) / table([far.robot]).iloc[0]).astype(float)
    assert shares.max().between(0.95, 1).all()
    assert 0.055 < max(each.lidar.noise_m for each in faulty) <= 0.06


def test_without_it_every_drive_is_the_one_that_is_set():
    overrides = ["randomise=none", "flock.wander_weight=0", "robot.delay_s=0.3"]
    settings = read_training_settings(overrides, None, {})
    assert {draw_drive(settings, seed) for seed in range(20)} == {settings.drive}


@pytest.mark.proof
def test_each_field_of_a_batch_gets_the_drive_of_its_seed():
    settings, seeds = LearningSettings(), np.arange(8)
    batch = WorldBatch(settings, 8, 1, with_teacher=False)
    batch.start(seeds[::-1].copy(), seeds, seeds + 1)
    for seed, world in enumerate(batch.worlds[::-1]):
        drive = draw_drive(settings, seed)
        assert world["flock"]["params"].item() == dataclasses.astuple(drive.flock)
        assert world["faults"]["params"].item() == dataclasses.astuple(drive.robot)
        assert world["agent"]["lidar"]["noise_m"] == drive.lidar.noise_m
