"""The same model in Mesa: each cow is an agent, and a step of the model is one step of each.

Between steps each agent processes its own events with the code of `plain`. That is quicker than
putting every event through Mesa's event queue, so the comparison favours Mesa.
"""

import mesa

from benchmarks.plain import STEP_S, Cow, Polygon
from herdtag.sim import Fence, Scenario


class CowAgent(mesa.Agent):  # type: ignore[misc]
    def __init__(self, model: "PaddockModel", cow: Cow) -> None:
        super().__init__(model)
        self.cow = cow

    def step(self) -> None:
        self.cow.advance(self.model.now_s)


class PaddockModel(mesa.Model):  # type: ignore[misc]
    def __init__(self, scenario: Scenario, fence: Fence) -> None:
        super().__init__()
        self.now_s = 0.0
        self.end_s = scenario.days * 86_400
        polygon = Polygon(fence)
        for animal in range(scenario.cows):
            CowAgent(self, Cow(scenario, fence, polygon, animal))

    def step(self) -> None:
        self.now_s = min(self.now_s + STEP_S, self.end_s)
        self.agents.do("step")
        self.running = self.now_s < self.end_s


def run_mesa(scenario: Scenario, fence: Fence) -> list[dict[str, float]]:
    """Return each cow's totals."""
    model = PaddockModel(scenario, fence)
    model.run_model()
    return [agent.cow.totals(model.end_s) for agent in model.agents]
