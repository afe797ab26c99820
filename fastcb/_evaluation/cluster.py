"""Judging a Dask dataframe where its partitions lie. Only the log's head leaves the workers."""

from typing import Any

from fastcb._evaluation.judge import HEAD_ROWS, Findings, Judge
from fastcb._input import streams
from fastcb._input.log import Log
from fastcb._input.partitions import Partitions, reduced


def judge_the_rest(partitions: Partitions, judge: Judge, findings: Findings) -> None:
    import dask

    shared, starts = dask.delayed(_Job(judge, partitions.log), traverse=False), partitions.starts
    results = [
        dask.delayed(_judge)(shared, part, start)
        for part, start, stop in zip(partitions.parts, starts, starts[1:], strict=False)
        if stop > max(start, HEAD_ROWS)
    ]
    for result in reduced(_merged, shared, results):
        findings.merge(result)


class _Job:
    """A plain object, which Dask sends as it is and does not search for tasks."""

    def __init__(self, judge: Judge, log: Log) -> None:
        self.judge, self.log = judge, log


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
