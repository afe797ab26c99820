cdef inline object new_row(cnp.npy_intp size, int kind):
    return cnp.PyArray_EMPTY(1, &size, kind, 0)


cdef inline object as_slot_values(object values, cnp.npy_intp slots):
    """Convert a flat list or array with a number for each slot; None for anything else."""
    if (row := as_array(values, 1)) is None or cnp.PyArray_DIM(row, 0) != slots:
        return None
    return as_doubles(row)


cdef class PageSteps(Choices):
    """The per-step methods of a ranker."""

    cdef fcb_ranker* table

    def _attach(self, capsule):
        TableHolder._attach(self, capsule)
        self.table = <fcb_ranker*>PyCapsule_GetPointer(capsule, FCB_RANKER_CAPSULE_NAME)
        self.mask_of_indices = self.table.mask_of_indices
        self.write_scores = <WriteScores>PyCapsule_GetPointer(RANKER_SCORES, NULL)

    cdef object named(self, page):
        return page if self._actions is None else self._actions.named(page)

    cdef object as_page(self, actions):
        """Convert a flat list or array with an action for each slot; None for anything else."""
        if self._actions is not None:
            actions = self._actions.indices("actions", actions)
        if (page := as_array(actions, 1)) is None or not cnp.PyArray_ISSIGNED(page):
            return None
        if cnp.PyArray_DIM(page, 0) != self.table.slots:
            return None
        return cnp.PyArray_FROM_OTF(page, cnp.NPY_INT64, cnp.NPY_ARRAY_IN_ARRAY)

    def choose(self, x=None, *, available=None, action_features=None, values=None, costs=None):
        """Draw a page for one context.

        Parameters
        ----------
        x, available, action_features, values, costs
            As for `Learner.choose`. At least ``slots`` actions must be on offer.

        Returns
        -------
        actions : ndarray of shape (slots,)
            A distinct action for each slot, by name if the actions have names.
        probs : ndarray of shape (slots,)
            The chance of that action in that slot, whatever the other slots hold.
        """
        cdef fcb_context view
        held = self.view(x, available, action_features, &view)
        if held is None or (terms := self.view_terms(values, costs, &view)) is None:
            return self._choose_one(x, available, action_features, values, costs)
        page = new_row(self.table.slots, cnp.NPY_INT64)
        probs = new_row(self.table.slots, cnp.NPY_DOUBLE)
        check(self.table.choose(
            self.table.self, &view, <int64_t*>cnp.PyArray_DATA(page),
            <double*>cnp.PyArray_DATA(probs), self.table.slots,
        ))
        self.keep_played(held)
        return self.named(page), probs

    def update(
        self, x, actions, rewards, probs=None, *,
        available=None, action_features=None, values=None, costs=None,
    ):
        """Learn from one page. It may come late, out of order, from a log, or never.

        Parameters
        ----------
        x : array_like of shape (n_features,)
            The context in which the page was chosen.
        actions : array_like of shape (slots,)
            The action in each slot.
        rewards : array_like of shape (slots,)
            Each slot's reward, within ``reward_range``. NaN or None marks a slot that was not
            seen, which teaches nothing.
        probs : array_like of shape (slots,), optional
            What `choose` returned. They make the `position_weights` more exact.
        available : array_like, optional
            The actions that were on offer.
        action_features : array_like, optional
            The candidates that `actions` are rows of.
        values, costs : array_like, optional
            Not used, since the model learns the plain reward.
        """
        cdef fcb_context view
        held = self.view(x, available, action_features, &view)
        if held is not None and not with_news(held):
            page = self.as_page(actions)
            earned = as_slot_values(rewards, self.table.slots)
            chances = None if probs is None else as_slot_values(probs, self.table.slots)
            if page is not None and earned is not None and (chances is None) == (probs is None):
                check(self.table.update(
                    self.table.self, &view, <int64_t*>cnp.PyArray_DATA(page),
                    <double*>cnp.PyArray_DATA(earned),
                    NULL if chances is None else <double*>cnp.PyArray_DATA(chances),
                    self.table.slots,
                ))
                return
        self._update_one(x, actions, rewards, probs, available, action_features)

    def probabilities(
        self, x=None, *,
        available=None, action_features=None, values=None, costs=None,
    ):
        """Return the chance that `choose` puts each action in each slot. Changes nothing.

        Parameters
        ----------
        x, available, action_features, values, costs
            One context or many, as for `Learner.probabilities`.

        Returns
        -------
        ndarray of shape (slots, n_actions) or (n, slots, n_actions)
            For a ragged batch, each slot has a value for every row of ``action_features``.
        """
        cdef fcb_context view
        held = self.view(x, available, action_features, &view, True)
        if held is None or (terms := self.view_terms(values, costs, &view)) is None:
            return self._query("probabilities", x, available, action_features, values, costs)
        cdef cnp.npy_intp[2] shape = [self.table.slots, self.count_actions(&view)]
        out = cnp.PyArray_EMPTY(2, shape, cnp.NPY_DOUBLE, 0)
        cdef double* p = <double*>cnp.PyArray_DATA(out)
        check(self.table.probabilities(self.table.self, &view, p, shape[0] * shape[1]))
        return out

    def predict(self, X=None, *, available=None, action_features=None, values=None, costs=None):
        """Return the best page found so far, with no exploration. Changes nothing.

        Parameters
        ----------
        X, available, action_features, values, costs
            One context or many, as for `Learner.predict`.

        Returns
        -------
        ndarray of shape (slots,) or (n, slots)
        """
        cdef fcb_context view
        held = self.view(X, available, action_features, &view, True)
        if held is None or (terms := self.view_terms(values, costs, &view)) is None:
            return self._query("predict", X, available, action_features, values, costs)
        page = new_row(self.table.slots, cnp.NPY_INT64)
        cdef int64_t* actions = <int64_t*>cnp.PyArray_DATA(page)
        check(self.table.predict(self.table.self, &view, actions, self.table.slots))
        return self.named(page)
