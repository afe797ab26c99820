"""Judging a Dask dataframe where its partitions lie. Only the log's head leaves the workers."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastcb._evaluation.judge import HEAD_ROWS, Findings, Judge
from fastcb._input import streams
from fastcb._input.log import Columns, Log

_FAN_IN = 16


class Partitions:
    def __init__(self, log: Log) -> None:
        import dask

        needed = [*(log.features or ()), *log._parts().values()]
        source = log.source
        if log.features is not None:
            source = source[[name for name in source.columns if name in needed]]
        self.log = replace(log, source=[])  # the names alone travel
        self.parts = source.to_delayed()
        # Counted from these very partitions, since Dask may cut a query on fewer columns otherwise.
        lengths = dask.compute(*map(dask.delayed(len), self.parts))
        self.starts = np.cumsum([0, *lengths]).tolist()

    def head(self) -> Columns:
        import dask

        tops = [
            dask.delayed(_top)(part, HEAD_ROWS - start)
            for part, start in zip(self.parts, self.starts, strict=False)
            if start < HEAD_ROWS
        ]
        return next(replace(self.log, source=dask.compute(*tops))._batches())

    def judge_the_rest(self, judge: Judge, findings: Findings) -> None:
        import dask

        shared = dask.delayed(_Job(judge, self.log), traverse=False)
        results = [
            dask.delayed(_judge)(shared, part, start)
            for part, start, stop in zip(self.parts, self.starts, self.starts[1:], strict=False)
            if stop > max(start, HEAD_ROWS)
        ]
        while len(results) > 1:
            groups = [results[i : i + _FAN_IN] for i in range(0, len(results), _FAN_IN)]
            results = [dask.delayed(_merged)(shared, *group) for group in groups]
        for result in dask.compute(*results):
            findings.merge(result)


class _Job:
    """A plain object, which Dask sends as it is and does not search for tasks."""

    def __init__(self, judge: Judge, log: Log) -> None:
        self.judge, self.log = judge, log


def _top(part: Any, rows: int) -> Any:
    return part.iloc[:rows]


def _judge(job: _Job, part: Any, start: int) -> Findings:
    frame, findings = streams.as_frame(part), job.judge.findings()
    assert frame is not None
    skipped = max(0, HEAD_ROWS - start)
    for block in job.judge.reader.read(job.log._columns(frame[skipped:], start + skipped)).blocks():
        job.judge.add(block, findings)
    return findings


def _merged(job: _Job, *parts: Findings) -> Findings:
    findings = job.judge.findings()  # a task may run twice, so it must leave its inputs alone
    for part in parts:
        findings.merge(part)
    return findings
