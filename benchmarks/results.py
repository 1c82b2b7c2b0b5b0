"""A race: contenders that do the same work, and how long each one takes."""

import statistics
import time
from dataclasses import dataclass

from benchmarks.contenders import running_as

OURS = "native"
EMULATED = "emulated card"
ROUNDS, SECONDS_A_TURN = 5, 0.1


@dataclass
class Race:
    name: str
    file: str
    facts: dict
    seconds: dict
    """Each contender's median time for one call."""

    @property
    def ratios(self):
        """How many times as long as ours each rival takes."""
        ours = self.seconds.get(OURS)
        return {name: time / ours for name, time in self.seconds.items() if ours and name != OURS}

    def __str__(self):
        times = (
            f"{name} {1000 * time:.3f} ms"
            + (f" ({self.ratios[name]:.2f}×)" if name in self.ratios else "")
            for name, time in self.seconds.items()
        )
        device = self.facts["device"]
        where = f"{self.facts['threads']} threads" if device == "cpu" else device
        return f"{self.name}, {where}: {', '.join(times)}"


def take_turns(contenders, rounds=None):
    """Each one's median time. In turns, a machine's slow spell falls on all of them alike.

    With `rounds`, a turn is one call. Otherwise it is many, the first of which warms the caches.
    """
    times = {name: [] for name in contenders}
    for _ in range(rounds or ROUNDS):
        for name, run in contenders.items():
            with running_as(name):
                times[name].append(_seconds(run) if rounds else _seconds_when_warm(run))
    return {name: statistics.median(each) for name, each in times.items()}


def _seconds(run):
    start = time.perf_counter()
    run()
    return time.perf_counter() - start


def _seconds_when_warm(run):
    time.sleep(SECONDS_A_TURN)  # until the last contender's idle threads have stopped spinning
    run()
    times = []
    while sum(times) < SECONDS_A_TURN:
        times.append(_seconds(run))
    return statistics.median(times)
