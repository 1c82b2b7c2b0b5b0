from tests.correction.conftest import kernel, kernel_or_twin, rng  # noqa: F401
