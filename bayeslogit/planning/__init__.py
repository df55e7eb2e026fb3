"""Study planning: simulate an experiment many times, and see what it could show."""

from bayeslogit.planning.power import Power
from bayeslogit.planning.study import Study

__all__ = ["Power", "Study"]
