# What the scripts here share. Relative paths start at the checkout's root.

python_version=3.13
version="$(sed -n 's/^version = "\(.*\)"/\1/p' "$(dirname "${BASH_SOURCE[0]}")/../../pyproject.toml")"
wheel="dist/uieplug-$version-cp311-abi3-win_amd64.whl"

need() {
  for program; do
    command -v "$program" >/dev/null || { echo "$0 needs $program; see its first lines" >&2 && exit 2; }
  done
}

# Python for Windows, in the folder $1.
get_python() {
  [[ -f "$1/python.exe" ]] && return
  micromamba create -y -q -p "$1" --platform win-64 -c conda-forge "python=$python_version"
  rm -rf "${1:?}"/{lib,bin} # pip, put where Linux would look for it
}

# Packages for the Python in the folder $1, in the versions that are tested.
install_into() {
  uv pip install -q --target "$1/Lib/site-packages" --python-version "$python_version" \
    --python-platform x86_64-pc-windows-msvc --only-binary :all: -c requirements-dev.txt "${@:2}"
  local commands="$1/Lib/site-packages/bin" # all for Linux, but for a few programs such as ninja
  [[ ! -f "$commands/ninja.exe" ]] || cp "$commands/ninja.exe" "$1/Scripts"
  rm -rf "$commands"
}
