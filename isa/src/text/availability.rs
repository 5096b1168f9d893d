//! The processors that have a spelling.

use crate::{Features, Target};

/// The processors with any of the first features and none of the second.
#[derive(Clone, Copy)]
pub(super) struct Availability(pub Features, pub Features);

impl Availability {
    pub fn includes(self, target: &Target) -> bool {
        target.has(self.0) && !target.has(self.1)
    }
}

/// `on!(GFX9 | GFX10 - GFX10_3)` is gfx9 and gfx10.1, and `on!()` is no processor.
macro_rules! on {
    ($($any:ident)|* $(- $but:ident)*) => {
        $crate::text::availability::Availability(
            $crate::Features::empty()$(.union($crate::Features::$any))*,
            $crate::Features::empty()$(.union($crate::Features::$but))*,
        )
    };
}
pub(super) use on;
