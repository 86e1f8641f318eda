#!/usr/bin/env bash
# Starts a Slurm whose nodes have four pretend GPUs each, then runs its arguments. It has one node, or those that NODES
# names. Call it only as scripts/integration/slurm does.
set -euo pipefail
[ $$ = 1 ] && [ "$(ip -oneline link show up | wc -l)" = 0 ] || { echo "This needs new network and PID namespaces." >&2; exit 1; }

mount -t tmpfs -o mode=755 tmpfs /run
dir=/run/cluster
read -ra nodes <<<"${NODES:-node}"
mkdir -p $dir/{state,spool,db} /run/munge /run/mysqld
hostname node
ip link set lo up
# slurmdbd resolves names with AI_ADDRCONFIG, which ignores 127.0.0.1.
ip address add 127.0.0.2/8 dev lo
echo "127.0.0.1 localhost node" >$dir/hosts
mount --bind $dir/hosts /etc/hosts

until_ready() {
  for _ in $(seq 600); do
    "$@" >/dev/null 2>&1 && return
    sleep 0.2
  done
  echo "Gave up waiting for: $*" >&2
  tail -n 20 $dir/*.log >&2
  exit 1
}

(umask 077 && head -c 128 /dev/urandom >$dir/munge.key)
munged --force --key-file $dir/munge.key --log-file $dir/munge.log --pid-file $dir/munge.pid --seed-file $dir/munge.seed

mariadb-install-db --no-defaults --user=root --datadir=$dir/db --skip-test-db >$dir/mariadb.log 2>&1
mariadbd --no-defaults --user=root --datadir=$dir/db --skip-grant-tables --bind-address=127.0.0.1 \
  --socket=/run/mysqld/mysqld.sock >>$dir/mariadb.log 2>&1 &
until_ready mariadb-admin --no-defaults --socket=/run/mysqld/mysqld.sock ping

export SLURM_CONF=$dir/slurm.conf
cat >$dir/slurmdbd.conf <<CONF
DbdHost=node
SlurmUser=root
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
LogFile=$dir/slurmdbd.log
PidFile=$dir/slurmdbd.pid
CONF
chmod 600 $dir/slurmdbd.conf
cat >$SLURM_CONF <<CONF
ClusterName=lab
SlurmctldHost=node
SlurmUser=root
StateSaveLocation=$dir/state
SlurmdSpoolDir=$dir/spool/%n
SlurmdPidFile=$dir/slurmd-%n.pid
SlurmctldLogFile=$dir/slurmctld.log
SlurmdLogFile=$dir/slurmd-%n.log
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=1,batch_sched_delay=0
# A requeued job waits until its credential has expired.
AuthInfo=cred_expire=5
GresTypes=gpu
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=node
AccountingStorageTRES=gres/gpu,gres/gpu:a100
AccountingStoreFlags=job_comment
PartitionName=main Nodes=ALL Default=YES State=UP
CONF
for n in "${!nodes[@]}"; do
  mkdir "$dir/spool/${nodes[n]}"
  echo "NodeName=${nodes[n]} NodeHostname=node Port=$((17000 + n)) CPUs=8 RealMemory=1000 Gres=gpu:a100:4" >>$SLURM_CONF
done
for n in 0 1 2 3; do mknod $dir/gpu$n c 1 3; done
echo "Name=gpu Type=a100 File=$dir/gpu[0-3]" >$dir/gres.conf

slurmdbd
until_ready sacctmgr --noheader list cluster
slurmctld
for name in "${nodes[@]}"; do slurmd -N "$name"; done
until_ready sh -c '[ "$(sinfo --noheader --format=%t)" = idle ]'
"$@"
