#!/usr/bin/env bash
# Trains one of the shipped networks: tools/train_shipped.sh mcfr|utr DATA OUT [TRAIN OPTIONS]
# docs/model-card.md lists the folders that DATA must hold.
set -euo pipefail
method=$1 data=$2 out=$3
shift 3

train() {
  uieplug train --method "$method" --resume --val "$data/lsui/val" \
    --data "$data/lsui/train" "$data/ufo120/train" "$data/unpaired" \
    --clean "$data/clean/cid22" "$data/clean/flowers" "$data/rgbd/images" \
    --setting size=192 --setting vary_size=true "$@"
}

if [[ $method == utr ]]; then
  train --out "$out" --steps 5000 --setting look=gentle --setting trust=0.75 "$@"
else
  vivid=(--setting look=vivid --setting trust=0.85 --setting share_simulated=0.45)
  train --out "$out/bold" --steps 8000 "${vivid[@]}" "$@"
  # A well-trained network follows its targets closely, and so needs less bold ones.
  train --out "$out" --weights "$out/bold/weights.safetensors" --steps 600 --seed 1 \
    "${vivid[@]}" --setting boldness=0.55 --setting rate=0.0004 "$@"
fi
