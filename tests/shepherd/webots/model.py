"""Build a MuJoCo model from a Webots world alone: nothing here knows herdtag's geometry."""

import math

import numpy as np
import pytest

mujoco = pytest.importorskip("mujoco", reason="MuJoCo, of the physics extra, is not installed")

SEEN, BOUNDING = 0, 3
_MOTOR_GAIN_N_M_PER_S = 0.15


def build_model(nodes):
    """Bodies, sites and actuators take their nodes' names."""
    (info,) = (node for node in nodes if node.kind == "WorldInfo")
    spec = mujoco.MjSpec()
    spec.option.timestep, spec.option.gravity = (
        info["basicTimeStep"] / 1000,
        (0, 0, -info["gravity"]),
    )
    frictions = {
        frozenset((each["material1"], each["material2"])): each["coulombFriction"][0]
        for each in info["contactProperties"]
    }
    builder = _Builder(spec, frictions)
    for node in nodes:
        if node.kind in ("Solid", "Robot"):
            body = builder.solid(spec.worldbody, node)
            if node["physics"]:
                body.add_freejoint(name=node["name"])
    return spec.compile()


def quaternion(rotation):
    *axis, angle_rad = rotation
    return [math.cos(angle_rad / 2), *math.sin(angle_rad / 2) * np.divide(axis, math.hypot(*axis))]


class _Builder:
    def __init__(self, spec, frictions):
        self.spec, self.frictions = spec, frictions

    def solid(self, parent, node):
        body = parent.add_body(
            name=node["name"], pos=node["translation"], quat=quaternion(node["rotation"])
        )
        if physics := node["physics"]:
            assert physics["density"] == -1, "Webots warns of a mass with a density"
            assert node["boundingObject"]
            body.explicitinertial, body.mass = True, physics["mass"]
            (body.ipos,), (body.inertia, _) = physics["centerOfMass"], physics["inertiaMatrix"]
        friction = self.frictions.get(frozenset((node["contactMaterial"], "default")), 1)
        touch = {"friction": (friction, 0, 0)} if friction else {"condim": 1, "priority": 1}
        self.part(body, node["boundingObject"], np.zeros(3), {"group": BOUNDING, **touch})
        for child in node["children"]:
            self.part(body, child, np.zeros(3), None)
        return body

    def part(self, body, node, place_m, look):
        """Rays meet only what is in a Shape, and bodies only what is in a boundingObject."""
        if node is None:
            return
        if node.kind in ("Group", "Pose"):
            assert node.get("rotation", [0])[-1] == 0
            for child in node["children"]:
                self.part(body, child, place_m + node.get("translation", 0), look)
        elif node.kind == "Shape":
            seen = {"group": SEEN, "contype": 0, "conaffinity": 0}
            self.part(body, node["geometry"], place_m, look or seen)
        elif node.kind in ("Lidar", "GPS", "InertialUnit"):
            pose = {"pos": place_m + node["translation"], "quat": quaternion(node["rotation"])}
            body.add_site(name=node["name"], **pose)
        elif node.kind == "HingeJoint":
            self.hinge(body, node)
        else:
            kind = getattr(mujoco.mjtGeom, f"mjGEOM_{node.kind.upper()}")
            body.add_geom(type=kind, pos=place_m, size=_half_size_m(node), **look)

    def hinge(self, body, node):
        (motor,), joint, end = node["device"], node["jointParameters"], node["endPoint"]
        anchor_m = np.subtract(joint["anchor"], end["translation"])
        self.solid(body, end).add_joint(name=motor["name"], axis=joint["axis"], pos=anchor_m)
        self.spec.add_actuator(
            name=motor["name"],
            target=motor["name"],
            trntype=mujoco.mjtTrn.mjTRN_JOINT,
            forcerange=(-motor["maxTorque"], motor["maxTorque"]),
        ).set_to_velocity(_MOTOR_GAIN_N_M_PER_S)


def _half_size_m(node):
    if node.kind in ("Box", "Plane"):
        return np.divide([*node["size"], 1][:3], 2)
    return node["radius"], node.get("height", 0) / 2, 0
