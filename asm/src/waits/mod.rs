//! The accesses that may not have completed, and the waits that say they have.
//!
//! Each access is kept with the number of later ones that cannot overtake it. A wait for a count up to that number shows
//! it done. `issue.rs` says what an instruction starts, and `needs.rs` what it must wait for.

mod facts;
mod issue;
mod lane;
mod mend;
mod needless;
mod needs;
mod pending;
mod state;
mod touched;

pub use facts::{Addresses, FlatReach, Start, coarse_hull, hull};
pub use issue::reads_lds;
pub use needless::Needless;
pub use state::InFlight;
