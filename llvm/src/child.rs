//! Runs another program so that neither it nor its children outlast their time, or lanesmith.

use process_control::{ChildExt, Control};
use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

pub(crate) struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

/// A process group with a scratch folder, both of which end when this is dropped. Its leader waits for the end of a pipe
/// from us, which also comes when lanesmith is killed and can run no handler.
struct ProcessGroup(Child);

impl ProcessGroup {
    fn around(command: &mut Command) -> io::Result<Self> {
        let (folder, mut leader) = (tempfile::tempdir()?, Command::new("/bin/sh"));
        leader.args(["-c", r#"read -r line; command -p rm -rf "$0"; kill -s KILL 0"#]).arg(folder.path()).env_clear();
        let leader =
            leader.process_group(0).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
        command.current_dir(folder.keep()).process_group(leader.id() as i32);
        Ok(Self(leader))
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // `wait` closes the pipe first.
        _ = self.0.wait();
    }
}

fn text_of(mut file: File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.rewind().and_then(|()| file.read_to_end(&mut bytes))?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// `None` if the program was killed at the limit. Its streams are files, since a wrapper's child could hold a pipe open.
pub(crate) fn run(command: &mut Command, input: &str, limit: Duration) -> io::Result<Option<Output>> {
    run_in_memory(command, input.as_bytes(), limit, None)
}

/// Like [`run`], with at most this many bytes of address space.
pub(crate) fn run_in_memory(
    command: &mut Command,
    input: &[u8],
    limit: Duration,
    bytes: Option<usize>,
) -> io::Result<Option<Output>> {
    let (mut stdin, stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input).and_then(|()| stdin.rewind())?;
    let _group = ProcessGroup::around(command)?;
    let mut child = command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?).spawn()?;
    let mut control = child.controlled().time_limit(limit).terminate_for_timeout();
    if let Some(bytes) =
        bytes.filter(|&bytes| lanesmith_proofs::memory_limit().is_none_or(|inherited| bytes < inherited))
    {
        control = control.memory_limit(bytes);
    }
    let status = control.wait()?;
    status
        .map(|status| {
            Ok(Output { status: status.into_std_lossy(), stdout: text_of(stdout)?, stderr: text_of(stderr)? })
        })
        .transpose()
}
