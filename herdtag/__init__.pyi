from . import plots as plots
from . import sim as sim
from . import social as social
from .errors import HerdtagWarning as HerdtagWarning
from .errors import InputError as InputError
from .readers.tracks import read_tracks as read_tracks
from .shepherd.evaluation import evaluate_shepherd as evaluate_shepherd
from .shepherd.evaluation import measure_lidar as measure_lidar
from .shepherd.learning.collect import collect_demonstrations as collect_demonstrations
from .shepherd.learning.train import train_shepherd as train_shepherd
from .social.health.evaluation import evaluate_health as evaluate_health
from .social.health.scoring import score_health as score_health
from .social.health.training import train_health as train_health
from .study.results import load as load
from .study.summary import summarise as summarise
from .tasks.trial_planning import plan_trial as plan_trial
from .tasks.trial_planning import simulate_trial as simulate_trial
from .trial.gps import calibrate_gps as calibrate_gps
from .trial.herd import calibrate_herd as calibrate_herd
from .trial.response.fitting import fit as fit
from .workflows.compare import compare as compare
from .workflows.optimize import front_table as front_table
from .workflows.optimize import optimize as optimize
from .workflows.replay import replay as replay
from .workflows.sensitivity import sensitivity as sensitivity
from .workflows.sweep import sweep as sweep

__version__: str
