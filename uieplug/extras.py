"""The libraries that a plain install leaves out, and what to tell a user who needs one."""

import sys
from importlib.util import find_spec

from uieplug.errors import MissingLibraryError

# As in pyproject.toml. pip knows each of these libraries by its module's name.
EXTRAS = {
    "torch": ("torch",),
    "heic": ("pillow_heif",),
    "raw": ("rawpy",),
    "cluster": ("dask", "distributed"),
    "report": ("jinja2", "matplotlib"),
    "onnx": ("onnx", "onnxruntime", "onnxscript", "torch"),
    "train": ("huggingface_hub", "tensorboard", "torch"),
}


def require(what: str, *libraries: str) -> None:
    """The libraries are all of one extra. None of them is imported."""
    if absent := [library for library in libraries if not find_spec(library)]:
        raise MissingLibraryError(f"{what} needs {how_to_get(*absent)}")


def is_optional(error: BaseException) -> bool:
    """Whether this is the failed import of a library that an extra brings."""
    return isinstance(error, ModuleNotFoundError) and _extra_with(error.name or "") is not None


def unimportable(what: str, error: ImportError) -> MissingLibraryError:
    """For any library of ours, whether it is absent or broken."""
    if is_optional(error):
        return MissingLibraryError(f"{what} needs {how_to_get(error.name or '')}")
    cause = str(error).strip().partition("\n")[0]
    return MissingLibraryError(
        f"{what} needs a library that does not load ({cause}); install uieplug again"
    )


def how_to_get(*libraries: str) -> str:
    """The command names this very Python, since the `pip` on the PATH may be another's. It names
    the libraries, since an index may hold somebody else's package of our name."""
    python = f'"{sys.executable}"' if " " in sys.executable else sys.executable
    # uv's environments have no pip.
    install = f"{python} -m pip install" if find_spec("pip") else f"uv pip install -p {python}"
    extra = _extra_with(*libraries)
    return f"{' and '.join(libraries)}, from the `{extra}` extra: {install} {' '.join(libraries)}"


def _extra_with(*libraries: str) -> str | None:
    return next((extra for extra, its in EXTRAS.items() if {*libraries} <= {*its}), None)
