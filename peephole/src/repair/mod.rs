//! Puts hazard padding and scheduling hints right again after instructions have changed.
//!
//! Padding is added first, and then the surplus is taken out. The hints come last, since they count the padding among
//! the instructions that they skip.

mod alu_wait;
mod changes;
mod delays;
mod padding;
mod surplus;
#[cfg(test)]
mod tests;
mod walk;

use crate::edited::Edited;
use alu_wait::Spelling;
use lanesmith_equivalence::Function;

/// Fails with the index of an original line before which padding is needed but must not go.
pub(crate) fn repair(original: &Function, mut edited: Edited) -> Result<Edited, usize> {
    if edited.lines.len() == original.lines.len() && edited.origins.iter().all(|origin| !origin.is_new) {
        return Ok(edited);
    }
    let spelling = Spelling::of(original);
    edited = padding::missing(original, &edited, spelling)?.applied_to(edited, original);
    edited = surplus::of(original, &edited, spelling).applied_to(edited, original);
    Ok(delays::renewed(original, &edited).applied_to(edited, original))
}
