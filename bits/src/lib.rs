//! Bit-vector and float values, and the domains that semantics are written against.
//!
//! A meaning is written once, generic over [`Word`]. It then runs on one value ([`Bv`]), on SIMD
//! batches ([`Lane`]), on partly known bits ([`Known`]) and on solver terms ([`Term`]).
//!
//! ```
//! use lanesmith_bits::{Bv, Level, Pool, Role, Word};
//!
//! fn merge<W: Word>(mask: W, a: W, b: W) -> W {
//!     (mask & a) | (!mask & b)
//! }
//!
//! let byte = |bits| Bv::new(8, bits);
//! assert_eq!(merge(byte(0xf0), byte(0x12), byte(0x34)), byte(0x14));
//!
//! let pool = Pool::new(Level::Canonical);
//! let (a, b) = (pool.variable("a", 8, Role::Input), pool.variable("b", 8, Role::Input));
//! assert_eq!(merge(a.of(0xf0), a, b), a.field(4, 4).concat(b.low(4)));
//! ```

mod concrete;
mod definition;
mod float;
mod known;
mod op;
mod pool;
mod sample;
mod simd;
mod simplify;
mod tape;
mod term;
mod word;

pub use concrete::Bv;

// For lanesmith's own crates, and free to change.
#[doc(hidden)]
pub use {
    concrete::Lane,
    definition::{define, selected_byte},
    float::{Float, FloatOp, Format, Rounding, arithmetic_circuit},
    known::Known,
    op::{Binary, Op, Ternary, Unary},
    pool::{Level, Pool, Role, Variable},
    sample::Sampler,
    simd::{Kernel, Simd},
    tape::{BATCH, Tape},
    term::Term,
    word::Word,
};

/// The widest value of any domain.
#[doc(hidden)]
pub const MAX_WIDTH: u32 = 128;

/// A value with the low `width` bits set.
#[doc(hidden)]
#[inline(always)]
pub const fn ones(width: u32) -> u128 {
    if width == 0 { 0 } else { u128::MAX >> (MAX_WIDTH - width) }
}
