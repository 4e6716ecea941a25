"""A real one-node Slurm from Debian's packages, which lives for one command.

The packages are unpacked, not installed. The daemons run in private network, mount and process namespaces,
so nothing outside can reach them and they end with the command.
"""

import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support.debian import require_namespaces, unpack_packages

PACKAGES = ("slurmctld", "slurmd", "slurm-client", "munge", "iproute2")
UNSHARE = ("unshare", "--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child")

# The node claims more than this machine may have, so that the profile's own requests fit.
CONFIG = """\
ClusterName=test
SlurmctldHost=node
SlurmUser=root
StateSaveLocation=/run/slurm/state
SlurmdSpoolDir=/run/slurm/spool
SlurmctldLogFile={state}/slurmctld.log
SlurmdLogFile={state}/slurmd.log
JobCompType=jobcomp/filetxt
JobCompLoc={state}/jobs.txt
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0
SlurmdParameters=config_overrides
NodeName=node CPUs=8 RealMemory=32000
PartitionName=main Nodes=node Default=YES MaxTime=INFINITE State=UP
"""

START = """\
set -eu
packages=$1 state=$2
shift 2
mount -t overlay overlay -o "lowerdir=$packages/usr:/usr" /usr
mount -t overlay overlay -o "lowerdir=$state/etc:/etc" /etc
mount -t tmpfs -o mode=755 tmpfs /run
mkdir -p /run/munge /run/slurm/state /run/slurm/spool
export PATH=$PATH:/usr/sbin:$packages/bin
hostname node
ip link set lo up
# Slurm resolves no address on a machine that has only a loopback interface. Both ends of this pair stay in here.
ip link add inner type veth peer name outer
ip address add 192.0.2.1/24 dev inner
ip link set inner up
ip link set outer up
mungekey --create --keyfile /run/munge/key
munged --force --key-file /run/munge/key --seed-file /run/munge/seed --log-file "$state/munged.log"
slurmctld
slurmd
for _ in $(seq 300); do
  if [ "$(sinfo --noheader --format %t 2>/dev/null)" = idle ]; then
    "$@"
    exit
  fi
  sleep 0.1
done
echo "Slurm did not start" >&2
cat "$state"/*.log >&2
exit 1
"""


@dataclass(frozen=True)
class Outcome:
    returncode: int
    output: str
    jobs: list[dict[str, str]]
    """Slurm's own record of each finished job: `JobState`, `ProcCnt`, `TimeLimit`, `Tres`, ..."""


@dataclass(frozen=True)
class Slurm:
    packages: Path

    @classmethod
    def download(cls, folder):
        """Skips the calling test where the cluster cannot run."""
        require_namespaces("Slurm", UNSHARE)
        unpack_packages(PACKAGES, folder)
        for daemon in folder.glob("root/usr/sbin/*-wlm"):  # links that installing would have made
            daemon.with_name(daemon.name.removesuffix("-wlm")).symlink_to(daemon.name)
        return cls(folder / "root")

    def run(self, command, cwd, env=None, timeout=900):
        with tempfile.TemporaryDirectory() as name:
            state = Path(name)
            (state / "etc/slurm").mkdir(parents=True)
            (state / "etc/slurm/slurm.conf").write_text(CONFIG.format(state=state))
            (state / "etc/hosts").write_text("127.0.0.1 localhost node\n")
            start = ["bash", "-c", START, "slurm", self.packages, state]
            done = subprocess.run(
                ["timeout", "--signal=KILL", str(timeout), *UNSHARE, *start, *command],
                cwd=cwd,
                env=os.environ | (env or {}),
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            record = state / "jobs.txt"
            lines = record.read_text().splitlines() if record.exists() else []
        jobs = [dict(field.split("=", 1) for field in line.split() if "=" in field) for line in lines]
        return Outcome(done.returncode, done.stdout, jobs)
