"""A matrix that knows which label each of its columns stands for."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Labelled(np.ndarray[Any, Any]):
    """An array whose `labels` last through a choice of rows, a copy and elementwise arithmetic.

    Whatever else is done to it may move its columns, so the result has none.
    """

    labels: tuple[Any, ...] = ()

    def arranged(self, names: Sequence[Any]) -> NDArray[Any]:
        """Return a column for each name, if every label is one. Otherwise columns stay put."""
        plain = np.asarray(self)
        if not self.labels or not set(self.labels) <= set(names):
            return plain
        places = {name: place for place, name in enumerate(names)}
        table = np.zeros((len(plain), len(names)), plain.dtype)
        table[:, [places[label] for label in self.labels]] = plain[:, : len(self.labels)]
        return table

    def _pass_on(self, result: Any) -> Any:
        same = self.ndim == 2 and np.shape(result)[1:] == self.shape[1:]
        return labelled(result, self.labels) if same else result

    def __getitem__(self, key: Any) -> Any:
        part = np.asarray(self)[key]
        return part if isinstance(key, tuple) else self._pass_on(part)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        plain = np.asarray(array)
        if context is not None and context[0].signature is None:
            plain = self._pass_on(plain)
        return plain[()] if return_scalar else plain

    def astype(self, *args: Any, **options: Any) -> Any:
        return self._pass_on(np.asarray(self).astype(*args, **options))

    def copy(self, order: Any = "C") -> Any:
        return self._pass_on(np.asarray(self).copy(order))

    def __reduce__(self) -> Any:
        return labelled, (np.asarray(self), self.labels)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def labelled(table: NDArray[Any], labels: Sequence[Any]) -> Labelled:
    view = table.view(Labelled)
    view.labels = tuple(labels)
    return view
