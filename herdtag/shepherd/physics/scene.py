"""The bodies' sizes and masses, which Webots shares, and the MuJoCo model built from them.

Every number here is assumed.
"""

from typing import NamedTuple

import numpy as np

from herdtag.shepherd import field, robot
from herdtag.shepherd.field import OUTLINE_M, STEP_S

SUBSTEPS = 10
SUBSTEP_S = STEP_S / SUBSTEPS

WALL_HEIGHT_M, WALL_THICKNESS_M = 1.0, 0.2

CHASSIS_KG, WHEEL_KG = 2.0, 0.1
CHASSIS_KG_M2 = 0.01
ROTOR_KG_M2 = 0.001  # of a motor, as felt through its gears
WHEEL_TORQUE_N_M = 0.4
TYRE_FRICTION = 1.0
SKID_AHEAD_M, SKID_RADIUS_M = 0.17, 0.02  # one before the axle and one behind, without friction
SKID_CLEARANCE_M = 0.0005  # so that the wheels carry the weight
LIDAR_HEIGHT_M = 0.3

SHEEP_KG, SHEEP_HEIGHT_M = 40.0, 0.7

VISIBLE_GROUP, _HIDDEN_GROUP = 0, 3
"""The geom groups that the LiDAR does and does not see."""

# Collision bits: two geoms collide if either's contype is in the other's conaffinity.
_TYRE, _HULL, _SHEEP = 1, 2, 4

_WHEEL_GAIN_N_M_PER_S = 0.15
_SHEEP_FORCE_N, _SHEEP_LAG_S = 400.0, 0.01


class Wall(NamedTuple):
    """A box on the ground: its middle, and its size east and north."""

    x_m: float
    y_m: float
    east_m: float
    north_m: float


def list_walls() -> list[Wall]:
    """Return the eight walls, each with its inner face on the field's outline."""
    return [_wall_between(*OUTLINE_M[corner : corner + 2]) for corner in range(len(OUTLINE_M) - 1)]


def gate_bar() -> Wall:
    """Return what keeps the dog out of the pen. Sheep and rays must pass it."""
    return _wall_between(OUTLINE_M[5], OUTLINE_M[0])


def scene_xml(sheep: int, sheep_radius_m: float) -> str:
    """Return the MuJoCo model of the field, with every body at the origin.

    Its joints are the dog's free joint, the left and right wheels, and each sheep's slides east and
    north. All but the first have a velocity servo, in that order.

    Parameters
    ----------
    sheep
        The flock's size.
    sheep_radius_m
        The radius of each sheep's capsule.

    Returns
    -------
    str
        MJCF text, for `mujoco.MjModel.from_xml_string`.
    """
    top = robot.TOP_WHEEL_RAD_PER_S
    wheel_servos = (
        f'<velocity joint="{side}" kv="{_WHEEL_GAIN_N_M_PER_S}" ctrlrange="{-top} {top}" '
        f'forcerange="{-WHEEL_TORQUE_N_M} {WHEEL_TORQUE_N_M}"/>'
        for side in ("left", "right")
    )
    sheep_servos = (
        f'<velocity joint="{way}{number}" kv="{SHEEP_KG / _SHEEP_LAG_S}" '
        f'forcerange="{-_SHEEP_FORCE_N} {_SHEEP_FORCE_N}"/>'
        for number in range(sheep)
        for way in ("east", "north")
    )
    return f"""
    <mujoco model="herdtag">
      <option timestep="{SUBSTEP_S}">
        <flag island="disable" autoreset="disable"/>
      </option>
      <size memory="1M"/>
      <default><geom contype="0" conaffinity="0" condim="1" group="{VISIBLE_GROUP}"/></default>
      <worldbody>
        <geom type="plane" size="0 0 1" conaffinity="{_TYRE}"/>
        {"".join(_wall_xml(each, _HULL | _SHEEP, VISIBLE_GROUP) for each in list_walls())}
        {_wall_xml(gate_bar(), _HULL, _HIDDEN_GROUP)}
        {"".join(_post_xml(*each) for each in field.POSTS_M.tolist())}
        {_dog_xml()}
        {"".join(_sheep_xml(number, sheep_radius_m) for number in range(sheep))}
      </worldbody>
      <actuator>{"".join([*wheel_servos, *sheep_servos])}</actuator>
    </mujoco>"""


def _wall_between(start_m: np.ndarray, end_m: np.ndarray) -> Wall:
    along_m = end_m - start_m
    # The outline runs anticlockwise, so the outside is on the right.
    across_m = WALL_THICKNESS_M * np.sign([along_m[1], -along_m[0]])
    return Wall(*(start_m + (along_m + across_m) / 2).tolist(), *abs(along_m + across_m).tolist())


def _wall_xml(wall: Wall, conaffinity: int, group: int) -> str:
    half_m = WALL_HEIGHT_M / 2
    return (
        f'<geom type="box" pos="{wall.x_m} {wall.y_m} {half_m}" conaffinity="{conaffinity}" '
        f'size="{wall.east_m / 2} {wall.north_m / 2} {half_m}" group="{group}"/>'
    )


def _post_xml(x_m: float, y_m: float) -> str:
    return (
        f'<geom type="capsule" fromto="{x_m} {y_m} 0 {x_m} {y_m} {WALL_HEIGHT_M}" '
        f'size="{field.POST_RADIUS_M}" conaffinity="{_HULL | _SHEEP}"/>'
    )


def _dog_xml() -> str:
    """Its weight is on the axle. The hull is a ball that ignores the ground, and so is round."""
    radius_m = robot.WHEEL_RADIUS_M
    skid_z_m = SKID_RADIUS_M + SKID_CLEARANCE_M - radius_m
    skids = (
        f'<geom pos="{x_m} 0 {skid_z_m}" size="{SKID_RADIUS_M}" contype="{_TYRE}" '
        f'group="{_HIDDEN_GROUP}"/>'
        for x_m in (SKID_AHEAD_M, -SKID_AHEAD_M)
    )
    wheels = (
        f"""<body pos="0 {y_m} 0">
          <joint name="{side}" axis="0 1 0" armature="{ROTOR_KG_M2}"/>
          <geom size="{radius_m}" mass="{WHEEL_KG}" contype="{_TYRE}" condim="3"
                friction="{TYRE_FRICTION}" priority="1" group="{_HIDDEN_GROUP}"/>
        </body>"""
        for side, y_m in (("left", robot.WHEEL_BASE_M / 2), ("right", -robot.WHEEL_BASE_M / 2))
    )
    return f"""
    <body name="dog" pos="0 0 {radius_m}">
      <freejoint/>
      <inertial pos="0 0 0" mass="{CHASSIS_KG}"
                diaginertia="{f"{CHASSIS_KG_M2} " * 3}"/>
      <geom size="{robot.DOG_RADIUS_M}" contype="{_HULL}" group="{_HIDDEN_GROUP}"/>
      <site name="lidar" pos="0 0 {LIDAR_HEIGHT_M - radius_m}"/>
      {"".join([*skids, *wheels])}
    </body>"""


def _sheep_xml(number: int, radius_m: float) -> str:
    """Return an upright capsule, which two servos push along the ground."""
    return f"""
    <body>
      <joint name="east{number}" type="slide" axis="1 0 0"/>
      <joint name="north{number}" type="slide" axis="0 1 0"/>
      <geom type="capsule" fromto="0 0 0 0 0 {SHEEP_HEIGHT_M}" size="{radius_m}"
            mass="{SHEEP_KG}" contype="{_SHEEP}" conaffinity="{_HULL | _SHEEP}"/>
    </body>"""
