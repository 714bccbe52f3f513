"""Illness alerts from how a cow differs from its herd, and from its own last days."""

from herdtag.social.health.collars import COLLAR_STATES
from herdtag.social.health.features import FEATURES
from herdtag.social.health.model import HealthModel
from herdtag.social.health.monitor import LEVELS, Assessment, Monitor
from herdtag.social.health.signals import SENSORS

__all__ = ["COLLAR_STATES", "FEATURES", "LEVELS", "SENSORS", "Assessment", "HealthModel", "Monitor"]
