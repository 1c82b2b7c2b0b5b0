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
  optimiser=muon size=256 vary_size=true min_crop=0.25
  share_unpaired=0.7 share_simulated=0.08 share_clean=0.22
)
if [[ $method == utr ]]; then
  photos+=({lsui,ufo120}/train) settings+=(look=gentle share_paired=0.25)
else
  photos+=(lsui/train/raw{,} ufo120/train/raw) settings+=(look=vivid)
fi

uieplug train --method "$method" --out "$out" --resume --steps 8000 --batch-size 32 \
  --data "${photos[@]/#/$data/}" --clean "$data"/clean/{cid22,flowers} "$data/rgbd/images" \
  "${settings[@]/#/--setting=}" "$@"
