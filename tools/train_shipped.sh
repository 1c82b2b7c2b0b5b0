#!/usr/bin/env bash
# Trains one of the shipped networks: tools/train_shipped.sh mcfr|utr DATA OUT [TRAIN OPTIONS]
set -euo pipefail
method=$1 data=$2 out=$3 tools=$(dirname "$0")
shift 3
source "$tools/shipped_task.sh"

small=7500 large=2300 last=450 caution=4
if [[ $method == utr ]]; then
  photos+=({lsui,ufo120}/train) settings+=(look=gentle trust=0.55 share_paired=0.15)
  small=3600 large=900 last=850 caution=8
fi

# The start is the weights of 0.4.0. Most is learned from small pictures, which are quick.
git -C "$tools" show "07975df:uieplug/models/shipped/$method.safetensors" >"$out/start.safetensors"
python "$tools/start_weights.py" "$out/start.safetensors"
train --method "$method" --out "$out/small" --weights "$out/start.safetensors" --steps "$small" "$@"

# Then nearly the size of a preview, with more weight on even colour and on steadiness.
settings+=(size=224 min_crop=0.45 rate=0.0009 evenness=3 caution=2.5 scene_weight=0.35)
train --method "$method" --out "$out/large" --weights "$out/small/weights.safetensors" \
  --steps "$large" --batch-size 12 --seed 1 "$@"

# The last stage settles the Scene, and evens out the answer to a changing cast.
settings+=(min_crop=0.6 rate=0.0003 "caution=$caution" scene_weight=0.7)
train --method "$method" --out "$out" --weights "$out/large/weights.safetensors" \
  --steps "$last" --batch-size 12 --seed 2 "$@"
