#!/usr/bin/env bash
# Both papers' ablations at compact size and equal budget: tools/ablations.sh LSUI OUT [TRAIN OPTIONS]
# LSUI holds the paired sets train, val and test.
set -euo pipefail
data=$1 out=$2
shift 2

methods=()
for variant in mcfr mcfr-afae mcfr-rdam mcfr-mffd mcfr-afae-rdam-mffd utr utr-transformer utr-rmsfm; do
  IFS=- read -ra words <<<"$variant"
  options=()
  for block in "${words[@]:1}"; do options+=(--option "$block=false"); done
  uieplug train --method "${words[0]}" ${options[@]+"${options[@]}"} --data "$data/train" --val "$data/val" \
    --out "$out/$variant" --steps 1000 --resume "$@"
  methods+=(--method "${words[0]}=$out/$variant/weights.safetensors")
done
uieplug evaluate "$data/test" "${methods[@]}" --size 256 --metric psnr --metric ssim --json "$out/scores.json"
