//! `lanesmith completions`.

use lanesmith_report::Exit;
use lanesmith_report::console;

/// Print a script with which a shell completes commands and options
#[derive(clap::Args)]
#[command(after_help = "Example:\n  lanesmith completions bash > ~/.local/share/bash-completion/completions/lanesmith")]
pub struct Completions {
    /// The shell that is to read the script
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(&self, mut interface: clap::Command) -> Exit {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut interface, "lanesmith", &mut script);
        console::print(&String::from_utf8_lossy(&script));
        Exit::Done
    }
}
