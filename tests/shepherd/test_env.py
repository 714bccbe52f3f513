import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from herdtag import InputError
from herdtag.shepherd.env import ShepherdEnv, ShepherdVectorEnv
from herdtag.shepherd.observation import NAMES
from herdtag.shepherd.settings import LidarModel, RobotModel

pytestmark = pytest.mark.proof

ID = "herdtag/Shepherd-v0"


@pytest.mark.filterwarnings("error")
def test_it_passes_gymnasiums_checks():
    env = gymnasium.make(ID).unwrapped
    check_env(env)
    assert env.observation_space.shape == (len(NAMES),) == (32,)


def test_a_batch_plays_as_a_single_field_does_and_restarts_on_the_next_step():
    single = ShepherdEnv(time_limit_s=5)
    batch = gymnasium.make_vec(ID, 8, time_limit_s=5)
    assert isinstance(batch, ShepherdVectorEnv)
    assert (single.reset(seed=4)[0] == batch.reset(seed=4)[0][0]).all()
    batch.action_space.seed(0)
    for step in range(50):
        actions = batch.action_space.sample()
        obs, reward, is_terminated, is_truncated, _ = batch.step(actions)
        one, *rest, _ = single.step(actions[0])
        assert (one == obs[0]).all()
        assert rest == [reward[0], is_terminated[0], is_truncated[0]]
        assert obs in batch.observation_space
        assert is_truncated.all() == (step == 49)
    assert len(np.unique(obs[:, 2])) == 8
    obs, reward, _, is_truncated, _ = batch.step(actions)
    assert [each.any() for each in (obs[:, :2], reward, is_truncated)] == [False] * 3


def test_the_observation_is_enough_to_pen_a_sheep_and_the_rewards_add_up():
    env = ShepherdEnv(sheep=1, lidar=LidarModel(true_positions=True))
    obs, _ = env.reset(seed=2)
    gate = np.array([11.5, -15])
    start_m, rewards, is_terminated, is_truncated = (
        np.hypot(*(15 * obs[4:6] - gate)),
        [],
        False,
        False,
    )
    while not (is_terminated or is_truncated):
        dog, sheep = 15 * obs[:2], 15 * obs[4:6]
        home = gate + np.array([0, min(abs(sheep[0] - 11.5) - 1, 2.5)]) - sheep
        obs, reward, is_terminated, is_truncated, info = env.step(
            sheep - 2 * home / np.hypot(*home) - dog
        )
        rewards.append(reward)
    assert (is_terminated, info) == (True, {"penned": 1})
    assert sum(rewards) == pytest.approx(10 + 0.5 * start_m - 0.001 * len(rewards), abs=1e-4)


def test_a_lost_dog_observes_nothing_outside_the_space():
    envs = ShepherdVectorEnv(8, robot=RobotModel(gyro_bias_deg_per_s=2, corrects_pose=False))
    envs.reset(seed=1)
    actions = ((1, 0.3) if step // 300 % 2 else (-1, -0.2) for step in range(2400))
    seen = np.array([envs.step(np.tile(action, (8, 1)))[0] for action in actions])
    assert abs(seen).max() == abs(seen[..., :19]).max() == envs.single_observation_space.high[0]


def test_bad_input_is_refused():
    for sheep in (0, 99, (5, 2)):
        with pytest.raises(InputError, match="sheep="):
            ShepherdEnv(sheep=sheep)
    env = ShepherdEnv()
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step([0, 0])
    env.reset()
    for action in ([np.nan, 0], [1, 2, 3]):
        with pytest.raises(InputError, match="two finite"):
            env.step(action)
