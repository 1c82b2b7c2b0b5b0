#!/usr/bin/env bash
# Builds uieplug for 64-bit Arm, as a Raspberry Pi has, and tests it under qemu with no torch.
# Needs Debian's g++-aarch64-linux-gnu and qemu-user, micromamba, and the development packages on the
# PATH. Downloads and objects are kept in build/arm.
#
#   [WHEEL=FILE] tools/test_arm.sh [PYTEST ARGUMENT...]
set -euo pipefail
cd "$(dirname "$0")/.."

for program in aarch64-linux-gnu-g++ qemu-aarch64 micromamba; do
  command -v "$program" >/dev/null || { echo "$0 needs $program; see its first lines" >&2 && exit 2; }
done
(($#)) || set -- tests/arm/on_arm.py tests/formats/test_plans.py tests/correction/operators \
  tests/finishing tests/pipeline/test_estimate.py -k "not torch"

arm="$PWD/build/arm" version=3.13
arm_python() { # the Pi 4's processor, so that an instruction that it lacks is an error
  PYTHONPATH="$arm/packages" qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu \
    "$arm/python/bin/python" "$@"
}

[[ -x "$arm/python/bin/python" ]] ||
  micromamba create -y -q -p "$arm/python" --platform linux-aarch64 -c conda-forge "python=$version"
echo torch >"$arm/left-out.txt"
uv pip install -q --target "$arm/packages" --only-binary :all: --python-version "$version" \
  --python-platform aarch64-manylinux_2_36 --excludes "$arm/left-out.txt" -c requirements-dev.txt \
  -r pyproject.toml setuptools ninja pytest scikit-image

rm -rf "$arm/run"
if [[ -n "${WHEEL:-}" ]]; then
  python -m zipfile -e "$WHEEL" "$arm/run"
else # Arm's Python runs the usual build, which calls this computer's ninja and cross-compiler.
  CXX=aarch64-linux-gnu-g++ UIEPLUG_REQUIRE_NATIVE=1 UIEPLUG_BUILD_CUDA=0 \
    arm_python setup.py -q build --build-temp "$arm/objects" --build-lib "$arm/run"
fi

cp -r pyproject.toml tests "$arm/run"
python -m tests.arm.store_results "$arm/run/stored"
cd "$arm/run"
# tests/conftest.py imports torch, so the fixtures come from these two instead.
arm_python -m pytest -q --noconftest -p tests.arm.on_arm -p tests.correction.conftest "$@"
