"""Python exits cleanly while daemon threads are in a learner, or in code that a learner calls."""

import subprocess
import sys

import pytest

# Calls are short, so that some thread is at every step when Python exits.
SCRIPT = """
import sys, threading, time
import numpy as np
import fastcb

X = np.random.default_rng(0).random((10, 3))
LONG, WIDE = np.tile(X, (1000, 1)), np.full((10, 20_000), 1 / 20_000)
SHARED = fastcb.FastCB(3, 3)

class Lingers:
    def __del__(self, sleep=time.sleep):
        sleep(0.05)

sys.lingers = Lingers()  # so that every thread asks for the GIL during the shutdown

def slowly(answer):
    time.sleep(1e-4)
    return answer

def work(started):
    while True:
        {call}
        started.set()

for _ in range(6):
    threading.Thread(target=work, args=[started := threading.Event()], daemon=True).start()
    started.wait()
time.sleep(0.02)
"""
CALLS = {
    "short batches": "fastcb.simulate(fastcb.FastCB(3, 3), X, X)",
    "long batches": "fastcb.simulate(fastcb.FastCB(3, 3), LONG, LONG)",
    "a shared learner": "fastcb.simulate(SHARED, LONG, LONG)",
    "a wide rule": "fastcb.simulate(fastcb.Rule(lambda s, t: WIDE[0], 20_000, 3), X, WIDE)",
    "a rule": "fastcb.simulate(fastcb.Rule(lambda s, t: slowly(np.ones(3) / 3), 3, 3), X, X)",
    "a rule, by steps": "fastcb.Rule(lambda s, t: slowly(np.ones(3) / 3), 3, 3).choose(X[0])",
    "a reward": "fastcb.simulate(fastcb.Continuous(0, 1, 3), X, lambda t, a: slowly(a))",
    "an oracle": """fastcb.simulate(fastcb.ILTCB(3, 3, policies=fastcb.policies.Oracle(
        lambda X, rewards: slowly(lambda X: slowly(np.zeros(len(X), int))), log_size=1)), X, X)""",
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_python_exits_cleanly_while_daemon_threads_play(call):
    subprocess.run([sys.executable, "-c", SCRIPT.format(call=call)], check=True, timeout=60)
