"""The part of Webots's Python API that the controllers use, played by MuJoCo.

It runs a project's own controller files, and takes each device and limit from its world. Where
Webots's source and reference disagree, it follows the source.
"""

import contextlib
import math
import sys
import threading
import types

import numpy as np
import pytest

from tests.shepherd.webots import model
from tests.shepherd.webots.vrml import read_world

mujoco = pytest.importorskip("mujoco", reason="MuJoCo, of the physics extra, is not installed")


class Webots:
    """`warnings` has what Webots would complain of, and `ended` is "paused" or an exit status.

    `follows` is "source" or "reference", for the meaning of a LiDAR's `noise`.
    """

    def __init__(self, world, follows="source"):
        self.follows = follows
        self.folder, self.nodes = world.parents[1], read_world(world)
        self.model = model.build_model(self.nodes)
        self.data = mujoco.MjData(self.model)
        self.basic_ms, self.time_ms = round(1000 * self.model.opt.timestep), 0
        self.rng, self.warnings, self.ended = np.random.default_rng(0), [], None
        self.is_closing = False
        mujoco.mj_kinematics(self.model, self.data)

    def run(self, most_s=1000, each_step=lambda: None):
        """Let the controllers take turns, the last in the file first, until one stops the world."""
        robots = [_Supervisor(self, node) for node in self.nodes[::-1] if node.kind == "Robot"]
        api = types.SimpleNamespace(Supervisor=lambda: threading.current_thread().robot)
        sys.modules["controller"] = api
        with contextlib.ExitStack() as closing:
            closing.callback(sys.modules.pop, "controller")
            closing.callback(self._close, robots)
            while True:
                for robot in robots:
                    robot.resume_if_due()
                due_ms = min(robot.due_ms for robot in robots)
                if self.ended is not None or due_ms > 1000 * most_s:
                    break
                self._advance(due_ms, [each for robot in robots for each in robot.devices.values()])
                each_step()
        for failure in (robot.failure for robot in robots if robot.failure):
            raise failure
        return self

    def _advance(self, until_ms, devices):
        for motor in (each for each in devices if isinstance(each, _Motor)):
            motor.drive()
        steps = math.ceil((until_ms - self.time_ms) / self.basic_ms)
        mujoco.mj_step(self.model, self.data, steps)
        mujoco.mj_kinematics(self.model, self.data)
        self.time_ms += steps * self.basic_ms

    def _close(self, robots):
        self.is_closing = True
        for robot in robots:
            robot.resume_if_due()


class _Supervisor:
    SIMULATION_MODE_PAUSE = 0

    def __init__(self, webots, node):
        self._webots, self._node, self.due_ms, self.failure = webots, node, 0, None
        self.devices = {
            each["name"]: _DEVICES[each.kind](webots, each)
            for child in node["children"]
            for each in child.get("device", [child])
            if each.kind in _DEVICES
        }
        self._my_turn, self._their_turn = threading.Semaphore(0), threading.Semaphore(0)
        thread = threading.Thread(target=self._run_script, daemon=True)
        thread.robot = self
        thread.start()

    def _run_script(self):
        self._my_turn.acquire()
        name = self._node["controller"]
        path = self._webots.folder / f"controllers/{name}/{name}.py"
        try:
            script = compile(path.read_text(), path, "exec")
            exec(script, {"__name__": "__main__", "__file__": str(path)})
        except BaseException as error:
            self.failure = error
        self.due_ms = math.inf
        self._their_turn.release()

    def resume_if_due(self):
        webots = self._webots
        if self.due_ms <= webots.time_ms or (webots.is_closing and self.due_ms < math.inf):
            self._my_turn.release()
            self._their_turn.acquire()

    def step(self, duration_ms):
        assert type(duration_ms) is int
        if duration_ms % self._webots.basic_ms:
            self._webots.warnings.append("a step is no multiple of basicTimeStep")
        if not self._webots.is_closing:
            self.due_ms = self._webots.time_ms + duration_ms
            self._their_turn.release()
            self._my_turn.acquire()
        return -1 if self._webots.is_closing else 0

    def getDevice(self, name):
        return self.devices.get(name)

    def getFromDef(self, name):
        found = [node for node in self._webots.nodes if node.defined == name]
        return _Solid(self._webots, found[0]) if found and self._node["supervisor"] else None

    def simulationSetMode(self, mode):
        self._webots.ended = {self.SIMULATION_MODE_PAUSE: "paused"}[mode]

    def simulationQuit(self, status):
        self._webots.ended = status


class _Solid:
    def __init__(self, webots, node):
        self._webots, self._node, self._joint = webots, node, webots.data.joint(node["name"])

    def getPosition(self):
        return self._joint.qpos[:3].tolist()

    def setVelocity(self, velocity):
        self._joint.qvel[:] = velocity

    def resetPhysics(self):
        built = self._webots.model
        is_mine = built.body_rootid[built.dof_bodyid] == built.body(self._node["name"]).id
        self._webots.data.qvel[is_mine] = 0

    def getField(self, name):
        def move(part, values):
            self._joint.qpos[part] = values

        setters = {
            "translation": {"setSFVec3f": lambda place_m: move(slice(3), place_m)},
            "rotation": {"setSFRotation": lambda turn: move(slice(3, 7), model.quaternion(turn))},
        }
        return types.SimpleNamespace(**setters[name]) if name in self._node.exposed else None


class _Motor:
    """It starts by holding position 0, with `maxVelocity` as its speed."""

    def __init__(self, webots, node):
        self._webots, self._name, self._top = webots, node["name"], node["maxVelocity"]
        self._position, self._velocity = 0, self._top

    def setPosition(self, position):
        self._position = position

    def setVelocity(self, velocity):
        if abs(velocity) > self._top:
            self._webots.warnings.append("a velocity exceeds maxVelocity")
        self._velocity = min(max(velocity, -self._top), self._top)

    def drive(self):
        self._webots.data.actuator(self._name).ctrl = self._velocity * (self._position == math.inf)


class _Sensor:
    def __init__(self, webots, node):
        self._webots, self._node, self._first_ms = webots, node, math.inf

    def enable(self, period_ms):
        self._first_ms = self._webots.time_ms + period_ms

    def _site(self):
        assert self._webots.time_ms >= self._first_ms, "a sensor is read before it has a value"
        return self._webots.data.site(self._node["name"])


class _Gps(_Sensor):
    def getValues(self):
        return self._site().xpos.tolist()


class _InertialUnit(_Sensor):
    def getRollPitchYaw(self):
        xx, _, _, yx, _, _, zx, zy, zz = self._site().xmat
        return [math.atan2(zy, zz), -math.asin(zx), math.atan2(yx, xx)]


class _Lidar(_Sensor):
    def getHorizontalResolution(self):
        return self._node["horizontalResolution"]

    def getNumberOfLayers(self):
        return self._node["numberOfLayers"]

    def getRangeImage(self):
        """Left to right, along the sensor's x, and infinite when too near or too far."""
        webots, node, site = self._webots, self._node, self._site()
        assert node["near"] <= node["minRange"]
        assert node["fieldOfView"] <= math.tau
        count = node["horizontalResolution"]
        angles_rad = node["fieldOfView"] * (0.5 - (np.arange(count) + 0.5) / count)
        rays = np.column_stack([np.cos(angles_rad), np.sin(angles_rad), np.zeros(count)])
        rays, ranges_m = (rays @ site.xmat.reshape(3, 3).T).ravel(), np.empty(count)
        groups, hit = (np.arange(6) == model.SEEN).astype(np.uint8), np.empty(count, np.int32)
        arguments = site.xpos, rays, groups, True, -1, hit, ranges_m, None, count, 1e3
        mujoco.mj_multiRay(webots.model, webots.data, *arguments)
        ranges_m[ranges_m < 0] = math.inf
        ranges_m += webots.rng.normal(0, self._noise_m(angles_rad), count)
        ranges_m[(ranges_m < node["minRange"]) | (ranges_m >= node["maxRange"])] = math.inf
        return ranges_m.astype(np.float32).tolist() * node["numberOfLayers"]

    def _noise_m(self, angles_rad):
        if self._webots.follows == "reference":
            return self._node["noise"] * self._node["maxRange"]
        # range_noise.frag adds metres to the depth on each face of a cube, and merge_spherical.frag
        # then turns depths into ranges and applies the limits.
        off_axis_rad = (angles_rad + math.pi / 4) % (math.pi / 2) - math.pi / 4
        return self._node["noise"] / np.cos(off_axis_rad)


_DEVICES = {"GPS": _Gps, "InertialUnit": _InertialUnit, "Lidar": _Lidar, "RotationalMotor": _Motor}
