#!/usr/bin/env bash
# Runs `make test-gpu` as a rented machine would, with the emulation for its card: on a copy of what
# would be carried there, with only the packages that docs/gpu.md lists, and with no network.
# Needs micromamba, uv, nvcc and unshare. build/bare, of 6 GB, is kept for the next time.
#
#   tools/rehearse_gpu.sh FOLDER [PART...]
set -euo pipefail
mkdir -p "$1"
out="$(realpath "$1")"
shift
cd "$(dirname "$0")/.."
bare="$PWD/build/bare"

if [[ ! -e "$bare/ready" ]]; then
  rm -rf "$bare"
  micromamba create -y -q -p "$bare/python" -c conda-forge python=3.12
  uv venv -q -p "$bare/python/bin/python" "$bare/env"
  # Such machines often have OpenCV 4, which is enough for this.
  uv pip install -q --no-cache -p "$bare/env" --only-binary :all: 'torch==2.11.*' numpy \
    'opencv-python-headless<5' pillow safetensors ninja pluggy click rich pytest
  touch "$bare/ready"
fi

work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
{ git ls-files -z --cached --others --exclude-standard && printf '%s\0' build/wheels/*.whl; } |
  tar -c --null --ignore-failed-read -T - | tar -x -C "$work"
megabytes="$(du -s --apparent-size -BMB "$work" | tr -dc '0-9\t' | cut -f1)"
echo "Carried along: $megabytes MB"
((megabytes <= 50)) || { echo "That is over 50 MB." >&2 && exit 1; }

unshare --map-root-user --net env -i HOME="$work" LANG=C.UTF-8 UIEPLUG_REHEARSAL=1 \
  OMP_NUM_THREADS=1 \
  CXX="${CXX:-c++}" CCACHE_DIR="${CCACHE_DIR:-$work/.ccache}" CCACHE_BASEDIR="$work" CCACHE_NOHASHDIR=1 \
  PATH="$bare/env/bin:$(dirname "$(command -v nvcc)"):/usr/bin:/bin" \
  make -C "$work" --no-print-directory test-gpu OUT="$out" PARTS="$*"
