#!/usr/bin/env bash
# Trains one of the shipped networks: tools/train_shipped.sh mcfr|utr DATA OUT [TRAIN OPTIONS]
# docs/model-card.md lists the folders that DATA must hold.
set -euo pipefail
method=$1 data=$2 out=$3
shift 3

# Neighbouring frames are all but equal, so whole runs of them are set aside.
mkdir -p "$out"
basename -a "$data"/unpaired/*/* | grep -Evf "$(dirname "$0")/set_aside.txt" >"$out/unpaired.txt"

settings=(
  optimiser=muon vary_size=true
  share_paired=0.35 share_unpaired=0.17 share_simulated=0.45 share_clean=0.13 share_again=0.06
)
if [[ $method == utr ]]; then
  settings+=(look=gentle trust=0.75) steps=8000 finish=()
else
  settings+=(look=vivid trust=0.85) steps=12000 finish=(trust=1 fidelity=0.15 boldness=1.1)
fi

train() {
  uieplug train --method "$method" --resume --val "$data/lsui/val" \
    --data "$data/lsui/train" "$data/ufo120/train" "$data/unpaired@$out/unpaired.txt" \
    --clean "$data/clean/cid22" "$data/clean/flowers" "$data/rgbd/images" \
    "${settings[@]/#/--setting=}" "$@"
}

# Most is learned from small pictures, which are quick.
train --out "$out/small" --steps "$steps" --batch-size 16 "$@"

# The rest is at the size that previews have, and teaches caution with what is unfamiliar.
settings+=(
  size=256 rate=0.0007 red=2.5 ${finish[@]+"${finish[@]}"}
  share_paired=0.55 share_simulated=0.62 share_processed=0.45
)
train --out "$out" --weights "$out/small/weights.safetensors" --steps 1500 --seed 1 "$@"
