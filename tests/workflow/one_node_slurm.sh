#!/usr/bin/env bash
# Usage: one_node_slurm.sh STATE_FOLDER COMMAND...
# Runs COMMAND beside a real one-node Slurm, as the first process of new mount, network, host-name and
# process namespaces. The cluster sees only a loopback of its own, hides the machine's Slurm
# configuration without changing it, and dies with COMMAND.
set -euo pipefail
[ $$ -eq 1 ] || exec unshare --mount --net --uts --pid --fork --kill-child --mount-proc bash "$0" "$@"
state=$1
shift
export PATH="$PATH:/usr/sbin"

hostname localhost
ip link set lo up
# Slurm resolves names with AI_ADDRCONFIG, which finds nothing where 127.0.0.1 is the only address.
ip address add 127.0.0.2/8 dev lo
mount -t tmpfs -o mode=755 none /run
# Snakemake's plugin drops SLURM_CONF, so the configuration has to be in its usual place.
mount -t tmpfs -o mode=755 none /etc/slurm

mkdir /run/munge
head -c 128 /dev/urandom > /run/munge/key
chmod 600 /run/munge/key
munged --force --key-file /run/munge/key --log-file "$state/munged.log" --seed-file /run/munge/seed

cat > /etc/slurm/slurm.conf <<CONF
ClusterName=hopcast
SlurmctldHost=localhost(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
StateSaveLocation=/run/slurmctld
SlurmdSpoolDir=/run/slurmd
SlurmctldLogFile=$state/slurmctld.log
SlurmdLogFile=$state/slurmd.log
JobCompType=jobcomp/filetxt
JobCompLoc=$state/jobs.txt
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
MinJobAge=300
NodeName=localhost NodeAddr=127.0.0.1 CPUs=$(env -u OMP_NUM_THREADS nproc) RealMemory=8000
PartitionName=main Nodes=localhost Default=YES State=UP
CONF
slurmctld
slurmd
for _ in $(seq 60); do
    [ "$(sinfo --noheader --format=%t 2>/dev/null)" = idle ] && break
    sleep 0.5
done
"$@"
