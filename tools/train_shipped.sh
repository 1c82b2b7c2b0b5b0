#!/usr/bin/env bash
# Trains one of the shipped networks: tools/train_shipped.sh mcfr|utr DATA OUT
# docs/model-card.md lists the folders that DATA must hold.
set -euo pipefail
method=$1 data=$2 out=$3
