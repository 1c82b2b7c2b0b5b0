"""Keeps a forked child from waiting for threads that only its parent has.

GNU OpenMP, which torch and the kernels share, and OpenCV both keep idle threads. They are ended
before a fork, and each process starts its own when it next has work. This imports neither library.
"""

import ctypes
import os
import sys
import threading

OMP_PAUSE_SOFT = 1  # ends the threads, and keeps the settings

_forking = threading.local()


def _end_idle_threads() -> None:
    if "torch" in sys.modules and (
        pause := getattr(ctypes.CDLL(None), "omp_pause_resource_all", None)
    ):
        pause(OMP_PAUSE_SOFT)
    if end := getattr(sys.modules.get("uieplug.runtime._cpu"), "end_idle_threads", None):
        end()
    _forking.opencv_threads = None
    if count := getattr(sys.modules.get("cv2"), "getNumThreads", None):
        _forking.opencv_threads = count()
        sys.modules["cv2"].setNumThreads(1)


def _allow_threads() -> None:
    if _forking.opencv_threads:
        sys.modules["cv2"].setNumThreads(_forking.opencv_threads)


if sys.platform == "linux":  # macOS has LLVM's OpenMP and Apple's pool; Windows has no fork
    os.register_at_fork(
        before=_end_idle_threads, after_in_parent=_allow_threads, after_in_child=_allow_threads
    )
