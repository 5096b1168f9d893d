//! Work that cannot finish is ended, and leaves nothing running. Were it not, these tests would not end.

use crate::support::{Folder, masked_merge};

/// Its child holds a lock for as long as it lives.
fn with_hanging_llc(condition: &str) -> Folder {
    let folder = Folder::new();
    let lock = folder.path("lock").display().to_string();
    folder.write("llc", format!("#!/bin/sh\n{condition}\n(flock -s 9; echo >&9; sleep 9999) 9>>{lock} &\nwait\n"));
    folder.write("f.ll", masked_merge(1));
    folder.shell("chmod +x llc").says(0, "");
    folder
}

#[test]
fn the_children_of_a_hung_llc_end_with_it_and_with_lanesmith() {
    let (folder, verify) = (with_hanging_llc(""), "lanesmith verify f.ll --mcpu gfx900 --llc ./llc --timeout");
    folder.shell(&format!("{verify} 0.1")).says(2, "llc did not finish");
    folder.shell("flock -w 60 lock rm lock").says(0, "");
    let killed =
        format!("{verify} 9999 & until test -s lock; do sleep 0.02; done; kill -KILL $!; flock -w 60 lock true");
    folder.shell(&killed).says(0, "");
}

#[test]
fn a_hunt_ends_at_its_deadline_while_llc_hangs() {
    let folder = with_hanging_llc("grep -q define || exit 0");
    folder.run("hunt --mcpu gfx900 --llc ./llc --timeout 9999 --seconds 0.5").says(3, "0 functions");
    folder.shell("flock -w 60 lock true").says(0, "");
}

#[test]
fn a_module_that_would_not_fit_under_the_memory_limit_is_refused() {
    let folder = Folder::new();
    let function = masked_merge(1);
    let module = (0..250_000).map(|index| function.replacen("@f", &format!("@f{index}"), 1));
    folder.write("f.ll", module.collect::<String>());
    let capped = "ulimit -v 1048576; lanesmith compile f.ll --mcpu gfx900 --jobs 2";
    folder.shell(capped).says(2, "MiB of memory, and the limit is 1024 MiB");
}
