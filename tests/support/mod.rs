//! A temporary folder in which a test runs commands. Both test binaries use this module.

pub mod wildcard;

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

/// One processor for each set of encodings and hazards.
pub const PROCESSORS: [&str; 8] = ["gfx803", "gfx900", "gfx942", "gfx950", "gfx1010", "gfx1030", "gfx1100", "gfx1200"];

/// A path in the checkout.
pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// A working folder that starts with links to the checkout's `examples/` and `tests/`.
pub struct Folder(tempfile::TempDir);

/// The result of a command.
pub struct Run {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for name in ["work", "bin"] {
            std::fs::create_dir(folder.0.path().join(name)).unwrap();
        }
        for name in ["examples", "tests"] {
            symlink(project(name), folder.path(name)).unwrap();
        }
        let binary = std::env::var_os("LANESMITH_BINARY").unwrap_or(env!("CARGO_BIN_EXE_lanesmith").into());
        let binary = std::fs::canonicalize(binary).expect("LANESMITH_BINARY is the path of a program");
        symlink(binary, folder.0.path().join("bin/lanesmith")).unwrap();
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join("work").join(name)
    }

    pub fn write(&self, name: &str, text: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), text).unwrap();
    }

    /// A command that starts in this folder, with the `lanesmith` under test on its PATH.
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.path(""));
        command.env("PATH", format!("{}/bin:{}", self.0.path().display(), std::env::var("PATH").unwrap()));
        command.env("XDG_CACHE_HOME", self.0.path().join("cache")).env("LLC", "llc-22").env("LC_ALL", "C.UTF-8");
        command.env("PROJECT", project("")).env("PROCESSORS", PROCESSORS.join(" "));
        // In a Slurm job these would make every `discover` and `table regen` a shard.
        command.env_remove("SLURM_ARRAY_TASK_ID").env_remove("SLURM_ARRAY_TASK_COUNT");
        command
    }

    /// Runs a Bash script, which may call the functions of `shorthands.sh`.
    pub fn shell(&self, script: &str) -> Run {
        let mut bash = self.command("bash");
        let output =
            bash.args(["-c", script]).env("BASH_ENV", project("tests/support/shorthands.sh")).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        let status = output.status.code().unwrap_or_else(|| panic!("{script}\n{}: {stderr}", output.status));
        Run { status, stdout, stderr }
    }
}
