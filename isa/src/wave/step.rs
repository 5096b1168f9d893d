//! The effect of each statement on a wave.

use super::state::{Next, WaveState};
use crate::{Fault, Statement};

/// Runs one statement. A load completes at once, so the caller must check the waits.
pub fn step<S: WaveState>(statement: &Statement, state: &mut S) -> Result<Next<S::Word>, Fault> {
    if let Some(access) = statement.access() {
        return super::memory::run(access, state).map(|()| Next::Continue);
    }
    match statement {
        Statement::End => Ok(Next::End),
        _ if statement.is_idle() => Ok(Next::Continue),
        _ => Err(Fault::unsupported(state.line(), "this instruction on a whole wave")),
    }
}
