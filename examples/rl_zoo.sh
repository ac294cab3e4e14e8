#!/usr/bin/env bash
# Makes the cards of RL Zoo's agents again. From the root of this repository:
#
#   pip install sb3-contrib gym shimmy
#   git clone https://github.com/DLR-RM/rl-trained-agents && git -C rl-trained-agents checkout cd35bde
#   hylo bench setup gym-mujoco
#   bash examples/rl_zoo.sh
set -euo pipefail
algorithms=(a2c ars ppo sac tqc trpo)
credit="The agent is RL Zoo's, from DLR-RM/rl-trained-agents at cd35bde (MIT), and was trained on the -v3 task."

for task in HalfCheetah Hopper Walker2d; do
  protocol=$(tr '[:upper:]' '[:lower:]' <<<"$task")
  for algorithm in "${algorithms[@]}"; do
    hylo bench run "$protocol" --policy "rl-trained-agents/$algorithm/$task-v3_1/$task-v3.zip" \
      --name "zoo-$algorithm" --method "zoo-$algorithm" --notes "$credit"
  done
done

for algorithm in "${algorithms[@]}"; do
  hylo bench stress hopper --policy "rl-trained-agents/$algorithm/Hopper-v3_1/Hopper-v3.zip" \
    --name "zoo-$algorithm" --method "zoo-$algorithm" --notes "$credit" \
    --search --axis delay --axis mass --axis friction
done

python -c 'import glob, hylo.bench; [hylo.bench.attach_replay(card) for card in glob.glob("scorecards/*/zoo-*.json")]'
