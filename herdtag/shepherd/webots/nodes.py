"""The world and the PROTOs as Webots R2025a reads them. Only numbers and our own names go in."""

import math
import textwrap

from herdtag.shepherd import field, robot
from herdtag.shepherd.physics import scene
from herdtag.shepherd.physics.minds import Minds
from herdtag.shepherd.settings import Drive, LidarModel

DOG = "DOG"
LIDAR, GPS, COMPASS = SENSORS = ("lidar", "gps", "inertial unit")
MOTORS = ("left motor", "right motor")

_HEADER = "#VRML_SIM R2025a utf8\n# Written by herdtag. Experimental: not yet run in Webots.\n"
_SLIPPERY = "slippery"
_GRASS, _WOOD, _WOOL = "0.36 0.55 0.33", "0.38 0.25 0.16", "1 1 1"
_COAT, _RUBBER = "0.91 0.39 0.06", "0.1 0.1 0.1"
_GROUND_M = 50
_HULL_BOTTOM_M, _HULL_TOP_M = 0.02, 0.2  # clear of the ground, and below the LiDAR
_NEAREST_M = 0.05


def sheep_def(number: int) -> str:
    """Return the name by which a controller finds a sheep. They count from 0."""
    return f"SHEEP_{number}"


def world(drive: Drive) -> str:
    """Return the field, with the dog and the sheep at the start of the drive."""
    start = Minds(drive)
    x_m, y_m, heading_rad = start.pose
    parts = [
        'EXTERNPROTO "../protos/Dog.proto"\nEXTERNPROTO "../protos/Sheep.proto"',
        _world_info(),
        "Viewpoint { position 0 -46 42 orientation -0.357 0.357 0.863 1.718 fieldOfView 1 }",
        "Background { skyColor [ 0.6 0.75 0.9 ] }",
        "DirectionalLight { direction 0.3 0.4 -1 intensity 2.5 ambientIntensity 1 }",
        _fixture("ground", "0 0 0", f"Plane {{ size {_GROUND_M} {_GROUND_M} }}", _GRASS),
        *(_wall(number, *wall) for number, wall in enumerate(scene.list_walls())),
        *(_post(number, *post_m) for number, post_m in enumerate(field.POSTS_M.tolist())),
        f"DEF {DOG} Dog {{ translation {x_m:g} {y_m:g} {robot.WHEEL_RADIUS_M} "
        f"rotation 0 0 1 {heading_rad:.6f} }}",
        *(
            f'DEF {sheep_def(number)} Sheep {{ name "sheep {number}" '
            f"translation {east_m:.6f} {north_m:.6f} 0 }}"
            for number, (east_m, north_m) in enumerate(start.sheep_m)
        ),
        'Robot { name "flock" controller "flock" supervisor TRUE }',
    ]
    return _file("\n".join(parts))


def dog_proto(lidar: LidarModel) -> str:
    """Return the robot. Its origin is the middle of its axle."""
    axle_m = robot.WHEEL_RADIUS_M
    hull = _cylinder(robot.DOG_RADIUS_M, _HULL_TOP_M - _HULL_BOTTOM_M)
    hull_at = f"0 0 {(_HULL_TOP_M + _HULL_BOTTOM_M) / 2 - axle_m:g}"
    skid = f"Sphere {{ radius {scene.SKID_RADIUS_M} }}"
    skid_z_m = scene.SKID_RADIUS_M + scene.SKID_CLEARANCE_M - axle_m
    return _file(f"""
    PROTO Dog [
      field SFVec3f translation 0 0 {axle_m}
      field SFRotation rotation 0 0 1 0
    ]
    {{
      Robot {{
        translation IS translation
        rotation IS rotation
        name "dog"
        controller "dog"
        supervisor TRUE  # to score the drive: it steers by its own sensors
        children [
          {_at(hull_at, _shape(hull, _COAT))}
          Lidar {{
            name "{LIDAR}"
            translation 0 0 {scene.LIDAR_HEIGHT_M - axle_m:g}
            horizontalResolution {lidar.rays}
            fieldOfView {math.floor(1e6 * math.radians(lidar.field_deg)) / 1e6}
            numberOfLayers 1
            near {_NEAREST_M}
            minRange {_NEAREST_M}
            maxRange {lidar.range_m:g}
            noise 0  # the controller adds it: Webots's source and reference differ on its unit
          }}
          GPS {{ name "{GPS}" }}
          InertialUnit {{ name "{COMPASS}" }}
          {_wheel(MOTORS[0], robot.WHEEL_BASE_M / 2)}
          {_wheel(MOTORS[1], -robot.WHEEL_BASE_M / 2)}
        ]
        contactMaterial "{_SLIPPERY}"
        boundingObject Group {{
          children [
            {_at(hull_at, hull)}
            {_at(f"{scene.SKID_AHEAD_M} 0 {skid_z_m:g}", skid)}
            {_at(f"{-scene.SKID_AHEAD_M} 0 {skid_z_m:g}", skid)}
          ]
        }}
        physics {_physics(scene.CHASSIS_KG, scene.CHASSIS_KG_M2)}
      }}
    }}""")


def sheep_proto(radius_m: float) -> str:
    """Return an upright cylinder that slides. Its mass is at its base, so it does not tip."""
    body, middle = _cylinder(radius_m, scene.SHEEP_HEIGHT_M), f"0 0 {scene.SHEEP_HEIGHT_M / 2}"
    return _file(f"""
    PROTO Sheep [
      field SFVec3f translation 0 0 0
      field SFRotation rotation 0 0 1 0
      field SFString name "sheep"
    ]
    {{
      Solid {{
        translation IS translation
        rotation IS rotation
        name IS name
        children [ {_at(middle, _shape(body, _WOOL))} ]
        contactMaterial "{_SLIPPERY}"
        boundingObject {_at(middle, body)}
        physics {_physics(scene.SHEEP_KG, scene.SHEEP_KG * radius_m**2 / 2)}
      }}
    }}""")


def _world_info() -> str:
    # By default bodies bounce, idle ones fall asleep, and the wheels would sink to the skids.
    contacts = "\n".join(
        f'    ContactProperties {{ material1 "{one}" material2 "{other}" '
        f"coulombFriction [ {friction:g} ] bounce 0 softCFM 0.00001 }}"
        for one, other, friction in (
            ("default", "default", scene.TYRE_FRICTION),
            (_SLIPPERY, "default", 0),
            (_SLIPPERY, _SLIPPERY, 0),
        )
    )
    return (
        f"WorldInfo {{\n  basicTimeStep {1000 * scene.SUBSTEP_S:g}\n  physicsDisableTime 0\n"
        f"  contactProperties [\n{contacts}\n  ]\n}}"
    )


def _wheel(motor: str, y_m: float) -> str:
    ball = f"Sphere {{ radius {robot.WHEEL_RADIUS_M} }}"
    # A motor has no rotor here, so the wheel takes its inertia.
    inertia_kg_m2 = scene.ROTOR_KG_M2 + 0.4 * scene.WHEEL_KG * robot.WHEEL_RADIUS_M**2
    return f"""HingeJoint {{
            jointParameters HingeJointParameters {{ axis 0 1 0 anchor 0 {y_m} 0 }}
            device [
              RotationalMotor {{
                name "{motor}"
                maxVelocity {math.ceil(robot.TOP_WHEEL_RAD_PER_S + 1e-6)}
                maxTorque {scene.WHEEL_TORQUE_N_M}
                sound ""
              }}
            ]
            endPoint Solid {{
              name "{motor.replace("motor", "wheel")}"
              translation 0 {y_m} 0
              children [ {_shape(ball, _RUBBER)} ]
              boundingObject {ball}
              physics {_physics(scene.WHEEL_KG, inertia_kg_m2)}
            }}
          }}"""


def _wall(number: int, x_m: float, y_m: float, east_m: float, north_m: float) -> str:
    box = f"Box {{ size {east_m:g} {north_m:g} {scene.WALL_HEIGHT_M:g} }}"
    return _fixture(f"wall {number}", f"{x_m:g} {y_m:g} {scene.WALL_HEIGHT_M / 2}", box, _WOOD)


def _post(number: int, x_m: float, y_m: float) -> str:
    post = _cylinder(field.POST_RADIUS_M, scene.WALL_HEIGHT_M)
    return _fixture(f"post {number}", f"{x_m:g} {y_m:g} {scene.WALL_HEIGHT_M / 2}", post, _WOOD)


def _fixture(name: str, place_m: str, geometry: str, colour: str) -> str:
    """The LiDAR sees only the Shape, and bodies meet only the boundingObject."""
    return (
        f'Solid {{\n  name "{name}"\n  translation {place_m}\n'
        f"  children [ {_shape(geometry, colour)} ]\n  boundingObject {geometry}\n}}"
    )


def _physics(mass_kg: float, inertia_kg_m2: float) -> str:
    return (
        f"Physics {{ density -1 mass {mass_kg:g} centerOfMass [ 0 0 0 ] "
        f"inertiaMatrix [ {f'{inertia_kg_m2:g} ' * 3}0 0 0 ] }}"
    )


def _shape(geometry: str, colour: str) -> str:
    appearance = f"PBRAppearance {{ baseColor {colour} roughness 1 metalness 0 }}"
    return f"Shape {{ appearance {appearance} geometry {geometry} }}"


def _cylinder(radius_m: float, height_m: float) -> str:
    return f"Cylinder {{ radius {radius_m:g} height {height_m:g} }}"


def _at(place_m: str, node: str) -> str:
    return f"Pose {{ translation {place_m} children [ {node} ] }}"


def _file(text: str) -> str:
    return f"{_HEADER}\n{textwrap.dedent(text).strip()}\n"
