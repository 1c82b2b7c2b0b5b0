import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

from tests.support import files_in, run, save, scene
from uieplug.errors import FileError, TooLargeError
from uieplug.jobs.pools import work_through
from uieplug.outputs.folder import Draft
from uieplug.outputs.tasks import Task

# Each photo takes 300 MB, and holds it until another has run out.
GREEDY = """
import resource, sys, threading
import cv2  # now, since its BLAS crashes if it finds no memory as it loads
import numpy as np
from uieplug.cli import main, memory
from uieplug.jobs import making

make, tried = making._photo, threading.Event()

def greedy(draft, *rest):
    try:
        held = np.empty((900 if draft.source.stem == "huge" else 300) << 20, np.uint8)
    except MemoryError:
        print(f"{draft.source.stem} ", end="")  # in one piece, since two threads do
        tried.set() if draft.source.stem != "huge" else None
        raise
    tried.wait(60)
    return make(draft, *rest)

making._photo = greedy
limit = memory._bytes("/proc/self/status", "VmData") + (550 << 20)
resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
main(sys.argv[1:])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on memory")
def test_photos_that_do_not_fit_side_by_side_are_made_alone(tmp_path):
    for name in ("a", "b", "c", "huge"):
        save(tmp_path / f"in/{name}.png", scene())
    words = "enhance", "in", "-o", "out", "--method", "balance", "--threads", 2
    done = run(sys.executable, "-c", GREEDY, *words, cwd=tmp_path, status=1)
    assert files_in(tmp_path / "out") == ["a.png", "b.png", "c.png"]
    assert {"a", "b", "c"} & set(done.stdout.split()) and done.stdout.split().count("huge") == 2
    assert done.stderr.count("out of memory") == 1


@pytest.mark.parametrize(
    ("kind", "error", "tries"),
    [("photo", TooLargeError(), 2), ("photo", FileError(), 1), ("video", TooLargeError(), 1)],
)
def test_a_second_try_has_the_pool_to_itself_and_then_the_rest_go_on(kind, error, tries):
    lock, in_hand, started = threading.Lock(), set(), []

    def submit(work):
        with lock:
            started.append((work[0].task.name, len(in_hand)))
            in_hand.add(work[0].task)
        return executor.submit(make, work[0])

    def make(draft):
        with lock:
            in_hand.remove(draft.task)
        return replace(draft, error=error if draft.task.name == "1" else None)

    tasks = (Task("", str(number), kind) for number in range(50))
    waiting = ((Draft(task, {}, Path(), Path(), None, False), None, None) for task in tasks)
    with ThreadPoolExecutor(2) as executor:
        made = list(work_through(waiting, submit, lambda: 2, (TooLargeError,), lambda: None))
    errors = sorted((int(draft.task.name), draft.error) for draft in made)
    assert errors == [(number, error if number == 1 else None) for number in range(50)]
    company = [others for name, others in started if name == "1"]
    assert company[1:] == [0] * (tries - 1)
