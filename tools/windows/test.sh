#!/usr/bin/env bash
# Installs the Windows wheel in a Python for Windows, and runs the tests on it under Wine.
# Needs Debian's wine and wine64, micromamba, and the development packages on the PATH.
# Downloads are kept in build/windows.
#
#   tools/windows/test.sh [PYTEST ARGUMENT...]
set -euo pipefail
cd "$(dirname "$0")/../.."
. tools/windows/common.sh
need wine micromamba

work="$PWD/build/windows"
packages="$work/python/Lib/site-packages"
get_python "$work/python"
rm -rf "$work/run" "$work/plugins" && mkdir "$work/run"
git ls-files -z --cached --others --exclude-standard ':!uieplug' | xargs -0 cp --parents -t "$work/run"
for plugin in "$work"/run/plugins/*/; do
  uv build -q --wheel --no-build-isolation -o "$work/plugins" "$plugin"
done
install_into "$work/python" -r requirements-dev.txt pip \
  --reinstall-package uieplug "$wheel" "$work"/plugins/*.whl
cp tools/windows/wine_lacks.py "$packages" && echo "import wine_lacks" >"$packages/wine_lacks.pth"

mkdir -p "$work/programs"
python -m ziglang cc -target x86_64-windows-gnu -O2 -s -municode tools/windows/host_program.c \
  -o "$work/host_program.exe"
for program in ffmpeg ffprobe exiftool cjxl djxl mediamtx; do
  ! command -v $program >/dev/null || cp "$work/host_program.exe" "$work/programs/$program.exe"
done
# zig for Windows calls what Wine 8 lacks.
cp --remove-destination "$work/host_program.exe" "$packages/ziglang/zig.exe"
PATH="$PATH:$(python -c 'import ziglang; print(*ziglang.__path__)')"

# So that this copy of the checkout has the installed package in the place of its own.
ln -s "$packages/uieplug" "$work/run"
python -m tests.windows.store_photos "$work/run/stored"

(($#)) || set -- tests -o 'python_files=test_*.py under_wine.py'
wine="$PWD/tools/windows/wine.sh"
cd "$work/run"
export WINEPATH="Z:$work/programs" UIEPLUG_REQUIRE_NATIVE=1 UIEPLUG_REQUIRE_PROGRAMS=0
[[ -z "${UIEPLUG_DATA:-}" ]] || export UIEPLUG_DATA="Z:$UIEPLUG_DATA"
"$wine" "$work/python/python.exe" -X utf8 -m pytest -q "$@"
