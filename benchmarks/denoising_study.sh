#!/usr/bin/env bash
# The denoising study of docs/results.md. Name the steps to run, or none for all of them in order.
set -euo pipefail
shopt -s failglob
STUDY=${STUDY:-work_dirs/denoising_study}
GATED=denoise_pcaunet-gated_r18_horse
SHAPE_MODELS=({asm,dbm,cdbm,ebm,dissm}_horse)
UNALIGNED=(${GATED}_all.brief denoise_{pcaunet-gated,unet}_small_horse_all denoise_pcaunet_small_horse)
ALIGNED=(denoise_{pcaunet-gated,unet,deeplabv3plus,mae}_small_horse_aligned)

# A run is named by its config, with a .suffix if the config has several runs. The configs that
# only this study needs are not packaged.
config_of() {
    if [[ -f benchmarks/configs/${1%.*}.py ]]; then
        echo "benchmarks/configs/${1%.*}.py"
    else
        echo "${1%.*}"
    fi
}

train() {
    python benchmarks/train_for.py "$(config_of "$1")" --work-dir "$STUDY/$1" "${@:2}"
}

# Config, split, epochs, and the epochs between checkpoints.
train_detector() {
    mmpca train "$1" --work-dir "$STUDY/detectors/$1_$2" --cfg-options \
        train_dataloader.dataset.split="$2" train_cfg.max_epochs="$3" \
        default_hooks.checkpoint.{interval="$4",max_keep_ckpts=-1,save_optimizer=False}
}

# Setting, masks from each bin, and runs. One that was not trained is only timed.
score() {
    local runs=("${@:3}") configs=() checkpoints=()
    for run in "${runs[@]}"; do
        configs+=("$(config_of "$run")")
        if [[ -d $STUDY/$run ]]; then
            checkpoints+=("$(cat "$STUDY/$run/last_checkpoint")")
        else
            checkpoints+=(-)
        fi
    done
    mmpca noise-bench run "$STUDY/horses.safetensors" "${configs[@]}" \
        --checkpoints "${checkpoints[@]}" --setting "$1" --per-bin "$2" -o "$STUDY/scores"
}

# Each sees one part of the training horses, so that the other part has detection noise too.
detectors() {
    train_detector pcaunet-fused_r18_horse tune_train 6 2
    train_detector pcaunet_r18_horse tune_train 4 2
    train_detector pcaunet-fused_r18_horse tune_val 9 3
    train_detector pcaunet_r18_horse tune_val 12 6
}

build() {
    local detectors=()
    for checkpoint in "$STUDY"/detectors/*/*.pth; do
        detectors+=(--detector "${checkpoint%/*}"/*.py "$checkpoint")
    done
    mmpca noise-bench build pcaunet_r50_horse -o "$STUDY/horses.safetensors" "${detectors[@]}"
}

gated() {
    train ${GATED}_all
}

fine_tune() {
    local pairs=()
    for checkpoint in "$STUDY"/detectors/*/*.pth; do
        pairs+=("[$(echo "${checkpoint%/*}"/*.py),$checkpoint]")
    done
    train ${GATED}_six --cfg-options load_from="$(cat "$STUDY/${GATED}_all/last_checkpoint")" \
        train_dataloader.dataset.detectors="[$(IFS=,; echo "${pairs[*]}")]"
}

equal_time() {
    for run in "${UNALIGNED[@]}" "${ALIGNED[@]}"; do train "$run" --seconds 200; done
}

shape_models() {
    for config in "${SHAPE_MODELS[@]}"; do train "$config"; done
}

score_unaligned() {
    score unaligned 100 ${GATED}_{six,all} "${UNALIGNED[@]}" "${ALIGNED[0]}" \
        denoise_{pcaunet_r50,unet}_horse
}

score_aligned() {
    score aligned 30 "${ALIGNED[@]}" "${SHAPE_MODELS[@]}" "${UNALIGNED[1]}"
}

(($#)) || set -- detectors build gated fine_tune equal_time shape_models score_{un,}aligned
for step; do "$step"; done
