"""Fine-tune a clone by proximal policy optimisation (Schulman et al. 2017), with a KL penalty.

Only the critic sees the true sheep and their parameters, and it is not part of the policy.
"""

import dataclasses
import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.typing import NDArray

from herdtag.shepherd.field import STEP_S
from herdtag.shepherd.learning.network import Floats, Network
from herdtag.shepherd.learning.rollouts import Purpose, WorldBatch, draw_starts, make_rng
from herdtag.shepherd.learning.settings import LearningSettings
from herdtag.shepherd.learning.trainer import TorchNetwork, Trainer, use_one_thread
from herdtag.shepherd.settings import FlockModel

_CRITIC_WIDTHS = (128, 128, 1)
_USUAL_PARAMS = np.array(dataclasses.astuple(FlockModel()))
_MAX_MEAN_SPEED = 1.3  # in top speeds. Far beyond 1, noise would no longer change the dog's speed
_EXCESS_SPEED_WEIGHT = 0.01


class _Rollout(NamedTuple):
    """A row for each choice."""

    inputs: torch.Tensor
    critic_inputs: torch.Tensor
    velocities: torch.Tensor
    neg_log_probs: torch.Tensor  # of each velocity, but for a constant
    advantages: torch.Tensor
    returns: torch.Tensor


class PpoTrainer(Trainer):
    """PPO. A step is one round: a rollout in every field, and updates of the actor and critic."""

    def __init__(self, settings: LearningSettings, clone: Network, jobs: int) -> None:
        self._settings, self._ppo, self._jobs = settings, settings.rl, jobs
        rng = make_rng(settings, Purpose.PPO)
        self.model, self._clone = TorchNetwork(clone), TorchNetwork(clone)
        self._envs = WorldBatch(settings, self._ppo.fields, jobs, with_teacher=False)
        self._envs.views["is_over"] = True
        self._restart(rng)
        widths = self._critic_inputs().shape[1], *_CRITIC_WIDTHS
        self._critic = TorchNetwork.untrained(widths, rng)
        self.steps = self._ppo.rounds
        self._round_h = self._ppo.fields * self._ppo.choices * settings.every_steps * STEP_S / 3600

    def run_step(self, number: int) -> dict[str, float]:
        """Run one round. Return the hours simulated, the KL and the critic's error."""
        ppo, rng = self._ppo, make_rng(self._settings, Purpose.PPO, number + 1)
        share = number / ppo.rounds
        noise = ppo.noise + share * (ppo.last_noise - ppo.noise)
        with torch.no_grad():
            rollout = self._collect_rollout(noise, rng)
            clone_means = self._clone(rollout.inputs)
        orders = (torch.from_numpy(rng.permutation(len(clone_means))) for _ in range(ppo.epochs))
        batches = [rows for order in orders for rows in torch.split(order, ppo.batch)]
        with ThreadPoolExecutor(min(self._jobs, 2), initializer=use_one_thread) as pool:
            critic_rate = ppo.critic_learning_rate * (1 - 0.9 * share)
            error = pool.submit(self._update_critic, rollout, batches, critic_rate)
            kl = 0.0
            if number >= ppo.critic_rounds:
                rate = ppo.learning_rate * (1 - share)
                kl = pool.submit(
                    self._update_actor, rollout, clone_means, batches, noise, rate
                ).result()
            played_h = (number + 1) * self._round_h
            return {"played_h": played_h, "kl": kl, "critic_error": error.result()}

    def state(self) -> dict[str, NDArray[Any]]:
        """Return all that the next round depends on."""
        fields = {name: values.view(np.uint8) for name, values in self._get_env_arrays().items()}
        return self.model.state("actor") | self._critic.state("critic") | fields

    def restore(self, state: Mapping[str, NDArray[Any]]) -> None:
        """Load what `state` returned."""
        self.model.restore("actor", state)
        self._critic.restore("critic", state)
        for name, values in self._get_env_arrays().items():
            values.view(np.uint8)[:] = state[name]

    def _get_env_arrays(self) -> dict[str, NDArray[Any]]:
        return {name: getattr(self._envs, name) for name in ("worlds", "views", "stacks")}

    def _update_critic(self, rollout: _Rollout, batches: list[torch.Tensor], rate: float) -> float:
        total = 0.0
        for rows in batches:
            values = self._critic(rollout.critic_inputs[rows])[:, 0]
            loss = (values - rollout.returns[rows]).square().mean()
            self._critic.take_gradient_step(loss, rate)
            total += loss.item()
        return math.sqrt(total / len(batches))

    def _update_actor(
        self,
        rollout: _Rollout,
        clone_means: torch.Tensor,
        batches: list[torch.Tensor],
        noise: float,
        rate: float,
    ) -> float:
        ppo, total = self._ppo, 0.0
        for rows in batches:
            means, advantages = self.model(rollout.inputs[rows]), rollout.advantages[rows]
            neg_log_probs = _gaussian_nll(rollout.velocities[rows] - means, noise)
            ratios = (rollout.neg_log_probs[rows] - neg_log_probs).exp()
            clipped = ratios.clamp(1 - ppo.clip, 1 + ppo.clip)
            surrogate = torch.minimum(ratios * advantages, clipped * advantages).mean()
            # Taken at the first round's noise, or the penalty would grow as the noise falls.
            kl = _gaussian_nll(means - clone_means[rows], ppo.noise).mean()
            excess = (means.norm(dim=1) - _MAX_MEAN_SPEED).relu().square().mean()
            self.model.take_gradient_step(
                ppo.kl_weight * kl + _EXCESS_SPEED_WEIGHT * excess - surrogate, rate
            )
            total += kl.item()
        return total / len(batches)

    def _collect_rollout(self, noise: float, rng: np.random.Generator) -> _Rollout:
        ppo, fields = self._ppo, self._envs
        choice_s, views = self._settings.every_steps * STEP_S, fields.views
        steps = []
        for _ in range(ppo.choices):
            inputs, before, potential = (
                fields.inputs,
                self._critic_inputs(),
                self._compute_potential(),
            )
            exploration = noise * rng.standard_normal((ppo.fields, 2), np.float32)
            velocities = self.model(torch.from_numpy(inputs)).numpy() + exploration
            fields.step(velocities)
            reward = self._compute_potential() - potential - ppo.time_cost_per_s * choice_s
            ended = views["is_over"].copy(), views["loose_share"] == 0
            steps.append(
                (inputs, before, self._critic_inputs(), velocities, exploration, reward, *ended)
            )
            self._restart(rng)
        inputs, before, after, velocities, exploration, rewards, is_over, is_success = map(
            np.stack, zip(*steps, strict=True)
        )
        values, next_values = (
            self._critic(_flatten_rollout(each)).numpy().reshape(rewards.shape)
            for each in (before, after)
        )
        # The dog has no clock, so a drive that runs out of time is valued as if it went on.
        advantages = estimate_advantages(
            rewards,
            values,
            np.where(is_success, 0, next_values),
            is_over,
            math.exp(-choice_s / ppo.horizon_s),
            math.exp(-choice_s / ppo.trace_s),
        )
        scaled = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
        return _Rollout(
            inputs=_flatten_rollout(inputs),
            critic_inputs=_flatten_rollout(before),
            velocities=_flatten_rollout(velocities),
            neg_log_probs=_gaussian_nll(_flatten_rollout(exploration), noise),
            advantages=_flatten_rollout(scaled),
            returns=_flatten_rollout(advantages + values),
        )

    def _critic_inputs(self) -> Floats:
        views, flocks = self._envs.views, self._envs.worlds["flock"]
        params = structured_to_unstructured(flocks["params"])
        kind = params / (params + _USUAL_PARAMS) - 0.5
        parts = views["obs"], views["true_obs"], kind, flocks["size"][:, None] / 10
        return np.hstack(parts, dtype=np.float32)

    def _compute_potential(self) -> NDArray[np.float64]:
        ppo, views = self._ppo, self._envs.views
        to_come = ppo.penning_reward * views["loose_share"]
        return np.asarray(-to_come - ppo.progress_reward_per_m * views["to_gate_m"])

    def _restart(self, rng: np.random.Generator) -> None:
        if len(over := np.flatnonzero(self._envs.views["is_over"])):
            self._envs.start(over, *draw_starts(self._settings, len(over), rng))


def estimate_advantages(
    rewards: NDArray[Any],
    values: NDArray[Any],
    next_values: NDArray[Any],
    is_last: NDArray[np.bool_],
    discount: float,
    trace: float,
) -> Floats:
    """Return generalised advantage estimates (Schulman et al. 2016). Time is the first axis."""
    advantages = (rewards + discount * next_values - values).astype(np.float32)
    for time in reversed(range(len(advantages) - 1)):
        advantages[time] += discount * trace * ~is_last[time] * advantages[time + 1]
    return np.asarray(advantages)


def _gaussian_nll(offsets: torch.Tensor, sd: float) -> torch.Tensor:
    return offsets.square().sum(dim=1) / (2 * sd**2)


def _flatten_rollout(by_time_and_field: NDArray[Any]) -> torch.Tensor:
    return torch.from_numpy(by_time_and_field).flatten(0, 1)
