#!/usr/bin/env bash
#SBATCH --job-name=lanesmith-regen
#SBATCH --array=0-7
#SBATCH --requeue
#SBATCH --output=regen-%A-%a.log
#
# Regenerates the table on a Slurm cluster whose nodes share this folder:
#
#     job=$(sbatch --parsable scripts/regen.sbatch)
#     sbatch --array=0 --dependency=afterany:$job scripts/regen.sbatch merge
#
# For N shards, set SHARDS=N for both and give the first --array=0-<N-1>. The merge names any shard that is missing; run
# that one again with --array=I, and it goes on from the cache.
set -euo pipefail

lanesmith=${LANESMITH:-lanesmith}
shards=${SHARDS:-8}
work=${WORK:-target/regen}
options=(--jobs "${SLURM_CPUS_ON_NODE:-1}" --cache "$work/cache")

if [ "${1:-}" = merge ]; then
    exec "$lanesmith" table merge "${options[@]}" "$work"/shard-*-of-"$shards".ron -o "${TABLE:-patterns/tables/discovered.ron}"
fi
shard=$work/shard-$SLURM_ARRAY_TASK_ID-of-$shards.ron
# What an earlier job left must not pass for this one's.
rm -f "$shard"
mkdir -p "$work"
exec "$lanesmith" table regen "${options[@]}" --recipe "${RECIPE:-patterns/recipe.ron}" \
    --shard "$SLURM_ARRAY_TASK_ID/$shards" -o "$shard"
