//! Every file that this run reads or is going to write, so that no output replaces an input or another output.

use crate::FileError;
use crate::location::{Identity, is_dash};
use std::collections::HashMap;
use std::path::Path;
use std::sync::{LazyLock, Mutex};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    Read,
    /// Read as a table, which an update keeps.
    ReadTable,
    /// Rewritten with the rules that it holds.
    UpdateTable,
    /// Read as assembly that is to be rewritten.
    ReadAssembly,
    /// Replaced by the rewritten assembly.
    UpdateAssembly,
    Replace,
}

impl Access {
    fn writes(self) -> bool {
        matches!(self, Access::UpdateTable | Access::UpdateAssembly | Access::Replace)
    }

    fn conflicts_with(self, other: Self) -> bool {
        let is_update = |pair| {
            matches!(pair, (Access::ReadTable, Access::UpdateTable) | (Access::ReadAssembly, Access::UpdateAssembly))
        };
        (self.writes() || other.writes()) && !is_update((self, other)) && !is_update((other, self))
    }
}

/// Each access to a file, with the name under which the user gave the file.
type Accesses = Vec<(Access, String)>;

static LEDGER: LazyLock<Mutex<HashMap<Identity, Accesses>>> = LazyLock::new(Mutex::default);

/// Fails if the file is already in use in a way that would lose its content, under whatever name.
pub(crate) fn record(path: &Path, access: Access) -> Result<(), FileError> {
    let (identity, name) = match (is_dash(path), access.writes()) {
        (true, true) => (Some(Identity::StandardOutput), "-".into()),
        (true, false) => (Identity::of_stream(std::io::stdin()), "<stdin>".into()),
        (false, _) => (Identity::of(path), path.display().to_string()),
    };
    let Some(identity) = identity else { return Ok(()) };
    let mut ledger = LEDGER.lock().expect("a panic has already ended the run");
    let accesses = ledger.entry(identity).or_default();
    if let Some((earlier, other)) = accesses.iter().find(|(earlier, _)| earlier.conflicts_with(access)) {
        let (output, victim) = if access.writes() { (&name, other) } else { (other, &name) };
        let role = if access.writes() && earlier.writes() { "another output" } else { "an input" };
        let alias = (output != victim).then(|| victim.clone());
        return Err(FileError::InUse { output: output.clone(), role, alias });
    }
    accesses.push((access, name));
    Ok(())
}
