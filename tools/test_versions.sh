#!/usr/bin/env bash
# Installs uieplug with the oldest or the newest Python and dependencies that pyproject.toml allows,
# and tests that install. Needs micromamba, and the development packages on the PATH.
#
#   tools/test_versions.sh oldest|newest [PYTEST ARGUMENT...]
set -euo pipefail
cd "$(dirname "$0")/.."

pyproject() {
  python -c "import tomllib; toml = tomllib.load(open('pyproject.toml', 'rb')); print($1)"
}

export UIEPLUG_VERSIONS="${1:-}"
case "$UIEPLUG_VERSIONS" in
  oldest) python="python=$(pyproject "toml['project']['requires-python'].removeprefix('>=')")" resolution=lowest-direct ;;
  newest) python=python resolution=highest ;;
  *) echo "usage: $0 oldest|newest [PYTEST ARGUMENT...]" >&2 && exit 2 ;;
esac
shift
(($#)) || set -- tests/as_installed.py tests/media/photo \
  tests/test_without_torch.py::test_{doctor,photos_a_clip_and_their_review} \
  tests/media/video/test_encoders.py::test_ffmpeg_knows_the_options_for_hardware \
  tests/media/video/test_changing_formats.py tests/media/video/test_headers.py \
  tests/media/video/test_clips.py::test_what_was_trimmed_away_stays_away

work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH
export UIEPLUG_BUILD_CUDA=0 UV_CACHE_DIR="$work/cache" OMP_WAIT_POLICY=passive

micromamba create -y -q -p "$work/python" -c conda-forge "$python"
uv venv -q -p "$work/python/bin/python" "$work/env"
install=(uv pip install -q -p "$work/env" --only-binary :all:)
pyproject "*toml['build-system']['requires'], sep='\n'" >"$work/build.txt"
"${install[@]}" --resolution "$resolution" --all-extras -r pyproject.toml -r "$work/build.txt"
uv pip freeze -q -p "$work/env" >"$work/chosen.txt"
"${install[@]}" -c "$work/chosen.txt" hypothesis pytest pytest-xdist imageio lazy-loader scipy
uv build -q --sdist --no-build-isolation -p "$work/env" -o "$work"
uv pip install -q -p "$work/env" --no-build-isolation --no-deps "$work"/uieplug-*.tar.gz

# Away from the checkout, so that only the installed package can be imported.
cp -r pyproject.toml tests "$work"
# scikit-image is late with wheels for a new Python. The tests use only parts that are pure Python.
cp -r "$(python -c 'import skimage; print(*skimage.__path__)')" "$work"
cd "$work"
echo "The $UIEPLUG_VERSIONS versions: $(env/bin/python -V), $(grep -E '^(av|numpy|torch)==' chosen.txt | xargs)"
env/bin/python -m pytest -q -n logical --maxprocesses 4 "$@"
