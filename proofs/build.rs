//! Says how to get Z3, where the linker would only say `cannot find -lz3` at the very end of the build.

use std::env;
use std::process::{Command, ExitCode, Stdio};

const ADVICE: &str = "lanesmith links against the Z3 solver, 4.8.12 or later, which was not found. Get it with one of
    scripts/setup z3                              in a checkout on Debian or Ubuntu: the makers' current build
    apt-get install libz3-dev pkg-config
    dnf install z3-devel pkgconf
    brew install z3 pkgconf
or set Z3_LIBRARY_PATH_OVERRIDE to the folder that holds libz3.";

/// Whether the linker finds Z3 on its default paths.
fn links() -> bool {
    let (Some(folder), linker) = (env::var_os("OUT_DIR"), env::var_os("CC").unwrap_or("cc".into())) else {
        return false;
    };
    let mut command = Command::new(linker);
    command.args(["-shared", "-o", "probe", "-lz3"]).current_dir(folder).stderr(Stdio::null());
    command.status().is_ok_and(|status| status.success())
}

fn main() -> ExitCode {
    const OVERRIDE: &str = "Z3_LIBRARY_PATH_OVERRIDE";
    println!("cargo::rerun-if-changed=build.rs\ncargo::rerun-if-env-changed={OVERRIDE}");
    let is_listed =
        || Command::new("pkg-config").args(["--exists", "z3"]).status().is_ok_and(|status| status.success());
    if env::var_os(OVERRIDE).is_some() || env::var_os("DOCS_RS").is_some() || is_listed() || links() {
        return ExitCode::SUCCESS;
    }
    eprintln!("{ADVICE}");
    ExitCode::FAILURE
}
