# The data and settings with which the shipped networks are trained. Source it with $data and $out set.
# docs/model-card.md lists the folders that $data must hold.
labels=${LABELS:-$out/labels}
mkdir -p "$out"

# Every other photo of unpaired/suim is kept out, to check the water that the networks find.
ls "$data/unpaired/suim" | awk 'NR % 2' >"$out/suim.txt"

# A folder is named more often the more varied and the less edited its photos are.
photos=(
  unpaired/{ruie,reef,seagrass,basin,corals,pelagic,animals,sharks,macro,kelp,pacific}
  unpaired/{oceandark,lakes,divers,suim-train}{,} unpaired/{dives,flsea,"suim@$out/suim.txt"}{,,}
  {lsui,ufo120}/train/{raw,reference}
)
clean=(clean/{cid22,flowers} rgbd/images)
settings=(
  optimiser=muon vary_size=true min_crop=0.25 share_turned=0.04 look=vivid
  share_unpaired=0.78 share_simulated=0.07 share_clean=0.15
)
uieplug label "${photos[@]/#/$data/}" "$data"/{varied,u45/raw} --out "$labels" --threads 1

train() {
  uieplug train --resume --batch-size 16 --labels "$labels" \
    --data "${photos[@]/#/$data/}" --clean "${clean[@]/#/$data/}" \
    "${settings[@]/#/--setting=}" "$@"
}
