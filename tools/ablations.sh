#!/usr/bin/env bash
# Both papers' ablations on the shipped networks' task, from scratch and at an equal, small budget:
# tools/ablations.sh DATA OUT [TRAIN OPTIONS]
set -euo pipefail
data=$1 out=$2
shift 2
source "$(dirname "$0")/shipped_task.sh"
photos=(unpaired/{suim-train,pelagic,lakes,reef,oceandark}) clean=(clean/cid22)
settings+=(size=96 vary_size=false rate=0.003)

for seed in 0 1 2; do
  for variant in mcfr mcfr-{afae,rdam,mffd,afae-rdam-mffd} utr utr-{transformer,rmsfm}; do
    IFS=- read -ra words <<<"$variant"
    options=()
    for block in "${words[@]:1}"; do options+=(--option "$block=false"); done
    train --method "${words[0]}" ${options[@]+"${options[@]}"} --out "$out/$variant/$seed" \
      --seed "$seed" --steps 300 --batch-size 10 "$@"
  done
done
python -m benchmarks.ablations "$data" "$labels" "$out"
