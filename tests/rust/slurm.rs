//! `scripts/regen.sbatch` on a Slurm of one node, which the test starts on loopback.

use crate::support::Folder;
use std::net::TcpListener;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

struct Cluster<'f> {
    folder: &'f Folder,
    daemons: Vec<Child>,
}

impl<'f> Cluster<'f> {
    fn start(folder: &'f Folder) -> Self {
        let [host, user] = ["hostname -s", "id -un"].map(|command| folder.shell(command).stdout);
        let (host, user, path) = (host.trim(), user.trim(), folder.path(".").display().to_string());
        let ports = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let [controller, node] = ports.map(|listener| listener.local_addr().unwrap().port());
        let settings = format!(
            "ClusterName=test SlurmctldHost={host}(127.0.0.1) SlurmctldPort={controller} SlurmdPort={node} \
             CommunicationParameters=NoCtldInAddrAny,NoInAddrAny SlurmUser={user} SlurmdUser={user} AuthType=auth/none \
             CredType=cred/none ProctrackType=proctrack/pgid SelectType=select/cons_tres SelectTypeParameters=CR_CPU \
             SchedulerParameters=batch_sched_delay=0,sched_interval=1 SlurmdParameters=config_overrides \
             StateSaveLocation={path} SlurmdSpoolDir={path} SlurmctldPidFile={path}/controller.pid SlurmdPidFile={path}/node.pid"
        );
        let machines =
            format!("NodeName={host} NodeAddr=127.0.0.1 CPUs=2\nPartitionName=all Nodes=ALL Default=YES State=UP");
        folder.write("slurm.conf", format!("{}\n{machines}\n", settings.replace(' ', "\n")));
        let mut cluster = Self { folder, daemons: Vec::new() };
        for daemon in ["slurmctld", "slurmd"] {
            let log = std::fs::File::create(folder.path(&format!("{daemon}.log"))).unwrap();
            let mut command = cluster.command(&format!("/usr/sbin/{daemon}"));
            cluster
                .daemons
                .push(command.arg("-D").stdout(Stdio::null()).stderr(log).spawn().expect("try scripts/setup tests"));
        }
        cluster.until("the node is up", || cluster.run("sinfo", "-h -o %t").trim() == "idle");
        cluster
    }

    fn command(&self, program: &str) -> Command {
        let mut command = self.folder.command(program);
        command.env("SLURM_CONF", self.folder.path("slurm.conf"));
        command.envs([("SHARDS", "3"), ("WORK", "work"), ("RECIPE", "recipe.ron"), ("TABLE", "merged.ron")]);
        command.env("LANESMITH", "lanesmith");
        command
    }

    fn run(&self, program: &str, arguments: &str) -> String {
        String::from_utf8(self.command(program).args(arguments.split(' ')).output().unwrap().stdout).unwrap()
    }

    /// Submits `regen.sbatch`, and returns the job's number.
    fn submit(&self, options: &str, arguments: &str) -> String {
        self.run("sbatch", format!("--parsable {options} regen.sbatch {arguments}").trim()).trim().into()
    }

    fn until(&self, condition: &str, is_done: impl Fn() -> bool) {
        let deadline = Instant::now() + Duration::from_secs(300);
        while !is_done() {
            let logs = || ["slurmctld.log", "slurmd.log"].map(|log| self.folder.read(log)).concat();
            assert!(Instant::now() < deadline, "waited in vain until {condition}:\n{}", logs());
            std::thread::sleep(Duration::from_millis(100));
        }
    }

    /// Merges the shards once the job has ended, and returns the log of the merge.
    fn merge_after(&self, job: &str) -> String {
        let merge = self.submit(&format!("--array=0 --dependency=afterany:{job}"), "merge");
        self.until("the queue is empty", || self.run("squeue", "-h").is_empty());
        self.folder.read(&format!("regen-{merge}-0.log"))
    }
}

impl Drop for Cluster<'_> {
    fn drop(&mut self) {
        self.run("scancel", "--signal=KILL --full --partition=all");
        self.daemons.iter_mut().for_each(|daemon| _ = daemon.kill().and_then(|()| daemon.wait()));
    }
}

#[test]
fn a_cluster_gives_the_table_of_one_process_also_after_a_shard_is_killed() {
    let folder = Folder::with_recipe();
    folder.write("regen.sbatch", include_str!("../../scripts/regen.sbatch"));
    // The first task to read the input hangs, so that it can be killed while it runs.
    folder.write("read.sh", "if mkdir started; then sleep 600; fi; cat \"$1\"");
    folder.write("recipe.ron", folder.read("recipe.ron").replace("through: []", "through: [\"sh\", \"read.sh\"]"));
    let cluster = Cluster::start(&folder);
    let doomed = cluster.submit("--array=1", "");
    cluster.until("shard 1 runs", || folder.path("started").exists());
    cluster.run("scancel", &format!("--signal=KILL --full {doomed}"));
    let log = cluster.merge_after(&cluster.submit("--array=0,2", ""));
    assert!(log.contains("shard 1/3 is missing") && !folder.path("merged.ron").exists(), "{log}");
    let log = cluster.merge_after(&cluster.submit("--array=1", ""));
    assert_eq!(folder.run("table regen --recipe recipe.ron --cache alone").status, 0);
    assert!(folder.read("table.ron").contains("Discovered(") && folder.path("merged.ron").exists(), "{log}");
    assert_eq!(folder.read("merged.ron"), folder.read("table.ron"));
    // Without --shard, a task of an array takes its shard from Slurm's variables.
    folder.write("plain.sbatch", "#!/bin/sh\nlanesmith table regen --recipe recipe.ron --cache alone\n");
    cluster.run("sbatch", "--array=1-2 plain.sbatch");
    cluster.until("the queue is empty", || cluster.run("squeue", "-h").is_empty());
    assert_eq!(folder.run("table merge shard-1-of-2.ron shard-2-of-2.ron").stdout, folder.read("table.ron"));
}
