#!/usr/bin/env bash
# Runs damaged plans on kernels that are built with AddressSanitizer: tools/fuzz_plans.sh [COUNT]
set -euo pipefail
cd "$(dirname "$0")/.."
copy=build/sanitized
mkdir -p "$copy"
cp -a csrc tests uieplug setup.py pyproject.toml README.md LICENSE "$copy"
cd "$copy"
CXX="g++ -fsanitize=address" UIEPLUG_BUILD_CUDA=0 UIEPLUG_REQUIRE_NATIVE=1 python setup.py -q build_ext --inplace
# Python itself is not built with the sanitizer, so that and the C++ runtime must be loaded first.
LD_PRELOAD="$(g++ -print-file-name=libasan.so) $(g++ -print-file-name=libstdc++.so)" \
  ASAN_OPTIONS=detect_leaks=0 PYTHONPATH=. python -m tests.runtime.fuzz "${1:-5000}"
