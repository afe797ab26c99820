cdef class Numbers(TableHolder):
    """The per-step methods of a learner whose action is a number."""

    cdef fcb_continuous_learner* table

    def _attach(self, capsule):
        TableHolder._attach(self, capsule)
        self.table = <fcb_continuous_learner*>PyCapsule_GetPointer(
            capsule, FCB_CONTINUOUS_CAPSULE_NAME
        )

    def choose(self, x=None):
        """Draw a number for one context.

        Parameters
        ----------
        x : dict or array_like of shape (n_features,), optional
            The context: a dict, a dataframe's row, an array, a list or a sparse row.

        Returns
        -------
        action : float
            A number from `low` to `high`.
        density : float
            The probability density with which it was drawn, which may be above 1. Keep it for
            `update`, and for the log.
        """
        cdef fcb_context view
        cdef double action = 0, density = 0
        if (held := self.view(x, None, None, &view)) is None:
            return self._choose_one(x)
        check(self.table.choose(self.table.self, &view, &action, &density))
        self.keep_played(held)
        return action, density

    def update(self, x, action, reward, density=None):
        """Learn from one round. It may come late, out of order, from a log, or never.

        Parameters
        ----------
        x : array_like of shape (n_features,)
            The context in which the action was chosen.
        action : float
            The number that was played, from `low` to `high`.
        reward : float
            Its reward, within ``reward_range``. Higher is better.
        density : float, optional
            The density with which the action was drawn. Without it, the actions are taken to have
            been spread at least as widely as the learner's own.
        """
        cdef fcb_context view
        cdef double played = as_real("action", action), earned = as_real("reward", reward)
        cdef double drawn = FCB_UNKNOWN_DENSITY if density is None else as_real("density", density)
        if (held := self.view(x, None, None, &view)) is None or with_news(held):
            return self._update_one(x, played, earned, drawn)
        check(self.table.update(self.table.self, &view, played, earned, drawn))

    def predict(self, X=None):
        """Return the best number found so far, with no exploration. Changes nothing.

        Parameters
        ----------
        X : array_like of shape (n_features,) or (n, n_features)
            One context, or many.

        Returns
        -------
        float, or ndarray of shape (n,)
        """
        cdef fcb_context view
        cdef double action = 0
        if (held := self.view(X, None, None, &view, True)) is None:
            return self._predict_many(X)
        check(self.table.predict(self.table.self, &view, &action))
        return action
