#!/usr/bin/env bash
# Trains one of the shipped networks: tools/train_shipped.sh mcfr|utr DATA OUT [TRAIN OPTIONS]
# docs/model-card.md lists the folders that DATA must hold.
set -euo pipefail
method=$1 data=$2 out=$3
shift 3

if [[ $method == mcfr ]]; then
  own=(--steps 8000 --setting look=vivid --setting trust=0.85 --setting share_simulated=0.45)
else
  own=(--steps 5000 --setting look=gentle --setting trust=0.75)
fi
uieplug train --method "$method" --out "$out" --resume --val "$data/lsui/val" \
  --data "$data/lsui/train" "$data/ufo120/train" "$data/unpaired" \
  --clean "$data/clean/cid22" "$data/clean/flowers" "$data/rgbd/images" \
  --setting size=192 --setting vary_size=true "${own[@]}" "$@"
