"""Models: online predictors of each action's reward."""

from fastcb.models._base import Model

__all__ = ["Model"]
