//! The exact registers, counters and sizes of the instructions whose values are not modelled: images, exports,
//! interpolation, GDS and a few rare accesses.

mod graphics;
mod image;
mod items;
mod rare;

use crate::{Opaque, Target};
use items::Items;

/// `None` unless the processor has the instruction, and all its operands and modifiers are understood.
pub(super) fn describe(mnemonic: &str, operands: &str, target: &Target) -> Option<Opaque> {
    let items = Items::read(operands, target)?;
    match mnemonic.strip_prefix("image_") {
        Some(name) => image::describe(name, &items, target),
        None => graphics::describe(mnemonic, &items, target).or_else(|| rare::describe(mnemonic, &items, target)),
    }
}
