#!/usr/bin/env bash
# NOT RUN: no GPU was at hand. The sizes are starting points, and not those of the X-Ragent paper.
#
#   pip install '.[train]' torchvision
#   recipes/qwen3-vl-8b.sh labels.csv 8
#
# The sheet is that of `wardround xray questions`, with `patient_id`, and with a `split` of train or
# validation for each film. The number of GPUs must divide 32. Each holds the whole model, whose
# weights take 17 GB. Running this again resumes it.
set -euo pipefail
labels=$1 gpus=${2:-1} model=${MODEL:-Qwen/Qwen3-VL-8B-Instruct}
launch=(accelerate launch --num_processes "$gpus")
if ((gpus > 1)); then launch+=(--multi_gpu); fi

[[ -e questions.csv ]] || wardround xray questions "$labels" -o questions.csv --views
[[ -e corpus ]] || wardround train corpus questions.csv -o corpus --split train --samples 7700

"${launch[@]}" -m wardround train sft corpus --model "$model" -o sft \
  --rank 32 --batch 32 --learning-rate 1e-4 --epochs 2
"${launch[@]}" -m wardround train grpo questions.csv --model sft -o grpo --split train \
  --steps 300 --batch 8 --group 8 --learning-rate 1e-5 --max-tokens 384

wardround run questions.csv --split validation --controls gate-off \
  --model "hf/$model" --model hf/sft --model hf/grpo
