"""Models: online predictors of each action's reward."""

from fastcb.models._base import Model
from fastcb.models._kernel import Kernel
from fastcb.models._linear import Linear
from fastcb.models._logistic import Logistic
from fastcb.models._network import Ensemble, Network
from fastcb.models._ridge import Ridge
from fastcb.models._sklearn import Sklearn

__all__ = ["Ensemble", "Kernel", "Linear", "Logistic", "Model", "Network", "Ridge", "Sklearn"]
