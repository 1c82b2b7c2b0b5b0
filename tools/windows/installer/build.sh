#!/usr/bin/env bash
# Makes dist/uieplug-VERSION-setup.exe from the Windows wheel, a Python and the dependencies.
# Needs Debian's nsis and librsvg2-bin, its ffmpeg and mingw-w64-common for their licences' texts,
# micromamba, and the development packages on the PATH. It works in build/installer.
set -euo pipefail
cd "$(dirname "$0")/../../.."
. tools/windows/common.sh
need makensis rsvg-convert micromamba

here=tools/windows/installer work="$PWD/build/installer"
conda="$work/conda" files="$work/files" python="$work/files/python"
get_python "$conda"
rm -rf "$files" && mkdir -p "$python"

cp -r "$conda"/{python*.exe,python*.dll,vcruntime140*.dll,msvcp140*.dll,zlib.dll,DLLs,Lib} "$python"
cp "$conda"/Library/bin/{ffi-*,lib*,sqlite3,zlib}.dll "$python/DLLs"
rm -r "$python/Lib/site-packages" # pip
install_into "$python" "$wheel[heic,raw]"
(
  cd "$python"
  rm -rf Lib/{test,idlelib,tkinter,turtledemo,turtle.py,ensurepip} DLLs/{_tkinter,_test*,*_test,xx*}.pyd
  rm Lib/site-packages/cv2/opencv_videoio_ffmpeg*.dll # OpenCV reads no video here
  find . -name __pycache__ -prune -exec rm -r {} +
)
# With this file, Python heeds no other Python's variables, registry keys or packages.
printf '%s\r\n' Lib DLLs 'Lib\site-packages' 'import site' >"$python/python${python_version/./}._pth"
printf '@"%%~dp0python\\python.exe" -m uieplug %%*\r\n' >"$files/uieplug.cmd"

rsvg-convert --width 256 uieplug/studio/page/icon.svg >"$work/icon.png"
python -c 'import sys, PIL.Image; PIL.Image.open(sys.argv[1]).save(sys.argv[2])' \
  "$work/icon.png" "$files/uieplug.ico"
python $here/licences.py "$conda" "$python" "$files/licences"

installer="$PWD/dist/uieplug-$version-setup.exe"
makensis -V2 -DVERSION="$version" -DFILES="$files" -DOUT="$installer" \
  -DKILOBYTES="$(du -sk --apparent-size "$files" | cut -f1)" $here/uieplug.nsi
du -h "$installer"
