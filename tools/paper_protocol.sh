#!/usr/bin/env bash
# Trains and scores a `paper` preset by its paper's protocol. docs/training.md explains the folders.
#   tools/paper_protocol.sh mcfr OUT UIEB EUVP U45 CLEAN [DEPTH] [-- TRAIN OPTIONS]
#   tools/paper_protocol.sh utr  OUT UIEB EUVP UFO120            [-- TRAIN OPTIONS]
set -euo pipefail
folders=()
while (($#)) && [[ $1 != -- ]]; do folders+=("$1"); shift; done
shift || true
if ((${#folders[@]} < 5)); then sed -n '3,4s/^# *//p' "$0" >&2; exit 2; fi
method=${folders[0]} out=${folders[1]} uieb=${folders[2]} euvp=${folders[3]}

train() { uieplug train --method "$method" --preset paper --out "$out/run" --resume "$@"; }
score() {
  local name=$1 data=$2 metrics=()
  for metric in "${@:3}"; do metrics+=(--metric "$metric"); done
  uieplug evaluate "$data" --weights "$out/run/weights.safetensors" --size 256 "${metrics[@]}" \
    --json "$out/$name.json" --markdown "$out/$name.md"
}

mkdir -p "$out"
if [[ $method == mcfr ]]; then
  # The paper's own random split is not published. This one goes by a checksum of each name.
  if [[ ! -e $out/r90.txt ]]; then
    for path in "$uieb"/raw-890/*; do echo "$(cksum <<<"${path##*/}" | cut -d' ' -f1) ${path##*/}"; done |
      sort -n | cut -d' ' -f2- >"$out/all.txt"
    held_out=$((($(wc -l <"$out/all.txt") * 90 + 889) / 890))
    tail -n "+$((held_out + 1))" "$out/all.txt" >"$out/train.txt"
    head -n "$held_out" "$out/all.txt" >"$out/r90.txt"
  fi
  uieplug synth "${folders[5]}" -o "$out/synthetic" --count 240 ${folders[6]:+--depth "${folders[6]}"}
  train --data "$uieb@$out/train.txt" "$out/synthetic" "$@"
  score r90 "$uieb@$out/r90.txt" mse psnr ssim
  score c60 "$uieb/challenging-60" entropy uiqm uciqe niqe
  score u45 "${folders[4]}" entropy uiqm uciqe niqe
  score euvp "$euvp/Unpaired/validation" entropy uiqm uciqe niqe
else
  train --data "$euvp" "$@"
  score euvp "$euvp/test_samples" mse psnr psnr-y ssim uiqm-funie a-uiqm
  score uieb "$uieb" mse psnr psnr-y ssim uiqm-funie a-uiqm
  score ufo120 "${folders[4]}/TEST" mse psnr psnr-y ssim uiqm-funie a-uiqm
fi
