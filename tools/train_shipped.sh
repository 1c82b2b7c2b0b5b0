#!/usr/bin/env bash
# Trains one of the shipped networks: tools/train_shipped.sh mcfr|utr DATA OUT [TRAIN OPTIONS]
# docs/model-card.md lists the folders that DATA must hold.
set -euo pipefail
method=$1 data=$2 out=$3
shift 3

# A folder is named more often the more varied its photos are, whatever their number.
photos=(
  unpaired/{ruie,reef,seagrass,basin} unpaired/oceandark{,} unpaired/{dives,flsea}{,,}
  unpaired/suim{,,,} {lsui,ufo120}/train/reference{,}
)
settings=(
  optimiser=muon vary_size=true min_crop=0.25
  share_unpaired=0.72 share_simulated=0.08 share_clean=0.2
)
if [[ $method == utr ]]; then
  photos+=({lsui,ufo120}/train) settings+=(look=gentle trust=0.8 share_paired=0.25) large=300
  last=(caution=12 trust=0.55)
else
  photos+=(lsui/train/raw{,} ufo120/train/raw) settings+=(look=vivid) large=500
  last=(caution=4)
fi

train() {
  uieplug train --method "$method" --resume --batch-size 16 \
    --data "${photos[@]/#/$data/}" --clean "$data"/clean/{cid22,flowers} "$data/rgbd/images" \
    "${settings[@]/#/--setting=}" "$@"
}

# The start is the weights of 0.2.0. Most is learned from small pictures, which are quick.
mkdir -p "$out"
git -C "$(dirname "$0")" show "eac1063:uieplug/models/shipped/$method.safetensors" >"$out/start.safetensors"
train --out "$out/small" --weights "$out/start.safetensors" --steps 3500 --setting rate=0.0015 "$@"

# Then the size that previews have.
settings+=(size=256 rate=0.0007 evenness=6)
train --out "$out/large" --weights "$out/small/weights.safetensors" --steps "$large" --seed 1 "$@"

# The last stage evens out the answer to a changing cast.
settings+=(size=160 rate=0.0005 "${last[@]}")
train --out "$out" --weights "$out/large/weights.safetensors" --steps 500 --batch-size 12 --seed 2 "$@"
