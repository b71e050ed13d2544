#!/usr/bin/env bash
# Runs a study on a SLURM allocation: `sbatch slurm.sh`, in the study's folder, with wauc's environment active.
# Checked only with `bash -n`: it has never been submitted to SLURM. A requeued job resumes the sweep.
#SBATCH --job-name=wauc
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --gpus-per-node=1
#SBATCH --time=48:00:00
#SBATCH --requeue
set -euo pipefail

RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN
mapfile -t hosts < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
port=$((20000 + SLURM_JOB_ID % 10000))

address_of() { getent ahostsv4 "$1" | awk 'NR == 1 {print $1}'; }
start_node() {
    srun --nodes=1 --ntasks=1 --nodelist="$1" --cpus-per-task="$SLURM_CPUS_PER_TASK" \
        wauc node --ip "$(address_of "$1")" "${@:2}" &
}

# This script runs on the first host, so that one is the head.
head=$(address_of "${hosts[0]}")
start_node "${hosts[0]}" --port "$port"
timeout 300 bash -c "until (: </dev/tcp/$head/$port) 2>/dev/null; do sleep 2; done"
for host in "${hosts[@]:1}"; do
    start_node "$host" --join "$head:$port"
done

export RAY_ADDRESS="$head:$port"
# A sweep sizes itself by the nodes that are there when it starts.
wauc wait --nodes "${#hosts[@]}"
dvc repro
