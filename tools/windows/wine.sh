#!/usr/bin/env bash
# Runs a Windows program under Wine, with what Wine 8 lacks made up for. None of it ships.
#
#   tools/windows/wine.sh PROGRAM [ARGUMENT...]
set -euo pipefail
here="$(dirname "$(realpath "$0")")"
work="$(realpath -m "$here/../../build/windows")"

export WINEPREFIX="$work/wine" WINEARCH=win64 WINEDEBUG=-all LC_ALL=C.UTF-8
# wbemprox aborts `platform.platform()`, Wine's own C library NumPy, and thread affinity torch.
# Its own OpenMP leaves RAW photos undeveloped.
export WINEDLLOVERRIDES="mscoree,mshtml,winedbg.exe,winemenubuilder.exe,winealsa.drv,wbemprox=;ucrtbase,vcomp140=n,b"
export KMP_AFFINITY=disabled
unset PYTHONPATH PYTHONPYCACHEPREFIX

system="$WINEPREFIX/drive_c/windows/system32"
if [[ ! -f "$system/bcryptprimitives.dll" ]]; then
  mkdir -p "$work"
  wineboot -i && wine winecfg -v win10 && wineserver -w
  # Its Pictures and Desktop are links to the user's own.
  find "$WINEPREFIX/drive_c/users" -type l -exec rm {} \; -exec mkdir {} \;
  (. "$here/common.sh" && get_python "$work/python")
  cp --remove-destination "$work/python/ucrtbase.dll" "$system"
  python -m ziglang cc -target x86_64-windows-gnu -O2 -s -shared "$here/random.c" -ladvapi32 \
    -o "$system/bcryptprimitives.dll"
  for letter in p q; do # two empty drives, for tests/windows/under_wine.py
    mkdir "$WINEPREFIX/drive_$letter" && ln -s "../drive_$letter" "$WINEPREFIX/dosdevices/$letter:"
  done
fi
# Python cannot start if its standard streams are Linux's files or terminal. With random addresses,
# a process now and then finds Windows's fixed ones taken.
setarch --addr-no-randomize wine "$@" </dev/null 2>&1 | cat
