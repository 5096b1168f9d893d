//! Ctrl-C during a search.

use anyhow::{Result, anyhow};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// The status that a shell gives a death by SIGINT.
const INTERRUPTED: i32 = 130;

/// A flag that the first Ctrl-C sets, to ask for the best so far. A second one does not wait for it.
pub fn flag() -> Result<Arc<AtomicBool>> {
    let (flag, mut is_first) = (Arc::new(AtomicBool::new(false)), true);
    let shared = flag.clone();
    let on_interrupt = move || match std::mem::take(&mut is_first) {
        true => shared.store(true, Ordering::Relaxed),
        false => std::process::exit(INTERRUPTED),
    };
    ctrlc::set_handler(on_interrupt).map_err(|error| anyhow!("cannot catch Ctrl-C: {error}"))?;
    Ok(flag)
}
