#!/usr/bin/env bash
# Runs a study on a SLURM allocation: `sbatch slurm.sh`, in the study's folder, with wauc's environment active.
# A requeued job resumes the sweep.
#SBATCH --job-name=wauc
#SBATCH --nodes=3
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --gpus-per-node=1
#SBATCH --time=48:00:00
#SBATCH --requeue
#SBATCH --open-mode=append
set -euo pipefail
echo "Job $SLURM_JOB_ID, after ${SLURM_RESTART_COUNT:-0} restarts"

RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN
mapfile -t hosts < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
port=$((20000 + SLURM_JOB_ID % 10000))

address_of() { getent ahostsv4 "$1" | awk 'NR == 1 {print $1}'; }

# SLURM logs an error for a node that it must stop itself. So each node runs only until its input ends.
until_input_ends='wauc node "$@" & cat; kill $!; wait $!'
inputs=()
start_node() {
    sleep infinity | srun --nodes=1 --ntasks=1 --nodelist="$1" --cpus-per-task="$SLURM_CPUS_PER_TASK" \
        bash -c "$until_input_ends" bash --ip "$(address_of "$1")" --cpus "$SLURM_CPUS_PER_TASK" "${@:2}" &
    # The head is stopped last, as the others cannot do without it.
    inputs=("$(jobs -p %+)" "${inputs[@]}")
}
stop_nodes() {
    for input in "${inputs[@]}"; do
        kill -PIPE "$input" 2>/dev/null && wait "$input" || true
    done
}
trap stop_nodes EXIT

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
