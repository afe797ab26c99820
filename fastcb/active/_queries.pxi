cdef class Queries(TableHolder):
    """The per-step methods of an active learner."""

    cdef fcb_active_learner* table

    def _attach(self, capsule):
        TableHolder._attach(self, capsule)
        self.table = <fcb_active_learner*>PyCapsule_GetPointer(capsule, FCB_ACTIVE_CAPSULE_NAME)

    def query(self, x):
        """See one example, and decide whether to ask for its label.

        Call it once for each example of the stream: the learner counts them, and learns from them.

        Parameters
        ----------
        x : array_like of shape (n_features,)
            The example: an array, a list, a sparse row, a dict or a dataframe's row.

        Returns
        -------
        ask : bool
            Whether the label is wanted.
        prob : float
            The probability of asking, whichever way the coin fell. Keep it for `update`.
        """
        cdef fcb_context view
        cdef int64_t ask = 0
        cdef double prob = 0
        if (held := self.view(x, None, None, &view)) is None or with_news(held):
            return self._query_one(x)
        check(self.table.query(self.table.self, &view, &ask, &prob))
        return ask == 1, prob

    def update(self, x, label, prob):
        """Learn one label. It may come late, out of order or never.

        Parameters
        ----------
        x : array_like of shape (n_features,)
            The example.
        label : {0, 1}
            Its class. False and True count as 0 and 1.
        prob : float
            The probability, in (0, 1], that `query` returned; 1 for a label that you had anyway.
        """
        cdef fcb_context view
        cdef double given = as_real("label", label), chance = as_real("prob", prob)
        if (held := self.view(x, None, None, &view)) is None or with_news(held):
            return self._update_one(x, given, chance)
        check(self.table.update(self.table.self, &view, given, chance))

    def predict(self, X):
        """Return the more likely label, 0 or 1. Changes nothing.

        Parameters
        ----------
        X : array_like of shape (n_features,) or (n, n_features)
            One example, or many.

        Returns
        -------
        int, or ndarray of shape (n,)
        """
        cdef fcb_context view
        cdef int64_t label = 0
        if (held := self.view(X, None, None, &view, True)) is None:
            labels = self._inspect("predict", X)
            return labels if labels.ndim else int(labels)
        check(self.table.predict(self.table.self, &view, &label))
        return label
