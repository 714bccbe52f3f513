"""Illness alerts from how a cow differs from her herd, and from her own last day.

The model has learnt only from simulated cows.
"""

from herdtag.social.health.features import FEATURES, SENSORS
from herdtag.social.health.model import HealthModel
from herdtag.social.health.monitor import LEVELS, Assessment, Monitor

__all__ = ["FEATURES", "LEVELS", "SENSORS", "Assessment", "HealthModel", "Monitor"]
