"""Study planning: simulate an experiment many times, and see what it could show."""

from bayeslogit.planning.power import EvidencePower, Power
from bayeslogit.planning.study import Study

__all__ = ["EvidencePower", "Power", "Study"]
