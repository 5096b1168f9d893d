//! Runs another program so that neither it nor its children outlast their time, or lanesmith.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::Duration;

/// A process group that is killed when this is dropped. Its leader waits for the end of a pipe from us, which also
/// comes when lanesmith itself is killed and can run no handler.
struct ProcessGroup(Child);

impl ProcessGroup {
    fn new() -> io::Result<Self> {
        let mut leader = Command::new("/bin/sh");
        leader.args(["-c", "read -r line; kill -s KILL 0"]).env_clear().process_group(0);
        leader.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }
}

impl Drop for ProcessGroup {
    fn drop(&mut self) {
        // `wait` closes the pipe first.
        _ = self.0.wait();
    }
}

/// `None` if the program was killed because `is_over` came true.
pub fn run_until(command: &mut Command, is_over: impl Fn() -> bool) -> io::Result<Option<ExitStatus>> {
    let group = ProcessGroup::new()?;
    let mut child = command.process_group(group.0.id() as i32).spawn()?;
    loop {
        match child.try_wait()? {
            None if is_over() => return child.kill().and_then(|()| child.wait()).map(|_| None),
            None => std::thread::sleep(Duration::from_millis(2)),
            status => return Ok(status),
        }
    }
}
