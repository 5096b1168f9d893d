//! Bit-vector and float values, and the domains that semantics are written against.
//!
//! The crate takes the meaning of an operation, written once as a function that is generic over [`Word`]. It gives that
//! meaning on one value ([`Bv`]), on SIMD batches ([`Lane`]), on known bits ([`Known`]) and on symbolic terms ([`Term`]).
//!
//! Start reading in `op.rs` for the operations and `word.rs` for the interface of a domain. Terms are stored in
//! `pool.rs`, built in `construct.rs` and rewritten in `simplify/`.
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
mod construct;
mod definition;
mod float;
mod format;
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

// Shared between lanesmith's crates, and free to change.
#[doc(hidden)]
pub use {
    concrete::Lane,
    definition::{define, selected_byte},
    float::{Exact, Float, Minifloat, arithmetic_circuit},
    format::{Format, Rounding},
    known::Known,
    op::{Binary, FloatOp, Op, Ternary, Unary},
    pool::{Level, Pool, Role, Term, Variable},
    sample::Sampler,
    simd::{Kernel, Simd},
    tape::{BATCH, Tape},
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
