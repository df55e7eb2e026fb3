"""Perception results, all read from predictions on a labelled grid."""

from bayeslogit.perception.boundaries import boundary
from bayeslogit.perception.cues import CueWeights, cue_weights
from bayeslogit.perception.detection import SignalDetection, signal_detection
from bayeslogit.perception.psychometrics import psychometric
from bayeslogit.perception.territories import TerritorialMap, territorial_map

__all__ = [
    "CueWeights",
    "SignalDetection",
    "TerritorialMap",
    "boundary",
    "cue_weights",
    "psychometric",
    "signal_detection",
    "territorial_map",
]
