//! The opcode tables. An entry is one or more rows, then the function that they share.
//!
//! The function names its sources, as `words` or as `floats`, and then the rest of its
//! [`Inputs`](crate::Inputs). The function of a packed opcode is written for one half.

/// Defines a meaning and a handle for each row, and `visit` to list the meanings.
macro_rules! opcodes {
    ($($($name:ident = $row:expr),+ => $view:ident $sources:tt $inputs:tt $body:block)*) => {
        $($(
            #[allow(non_camel_case_types)]
            struct $name;

            impl Meaning for $name {
                const NAME: &'static str = stringify!($name);
                const ROW: Row = $row;

                #[inline(always)]
                fn of<W: Word>(inputs: Inputs<W>) -> Outputs<W> {
                    opcodes!(@bind $sources = $view(&inputs, &Self::ROW));
                    let $inputs = inputs;
                    Outputs::<W>::from($body)
                }
            }
        )+)*

        #[allow(non_upper_case_globals)]
        pub(super) mod handles {
            $($(pub const $name: crate::OpcodeId = crate::OpcodeId::of(stringify!($name));)+)*
        }

        pub(super) fn visit(visitor: &mut impl Visitor) {
            $($(visitor.visit::<$name>();)+)*
        }
    };
    (@bind [$($source:tt),*] = $all:expr) => {
        let [$($source,)* ..] = $all;
    };
}

mod approximate;
mod compare;
mod convert;
mod cube;
mod division;
mod elementary;
mod float;
mod integer;
mod multiply;
mod scalar;
mod small_floats;

/// A handle for each row of the tables, under the opcode's name on gfx9.
pub mod op {
    pub use super::{
        approximate::handles::*, compare::handles::*, convert::handles::*, cube::handles::*, float::handles::*,
        integer::handles::*, multiply::handles::*, scalar::handles::*, small_floats::handles::*,
    };
}

/// Calls the visitor once for each meaning, always in the same order.
pub fn visit_meanings(visitor: &mut impl crate::Visitor) {
    integer::visit(visitor);
    multiply::visit(visitor);
    compare::visit(visitor);
    float::visit(visitor);
    convert::visit(visitor);
    scalar::visit(visitor);
    approximate::visit(visitor);
    cube::visit(visitor);
    small_floats::visit(visitor);
}

/// The short names that keep a row on one line.
mod vocabulary {
    pub use super::op;
    pub use crate::Assumption::*;
    pub use crate::Flag::*;
    pub use crate::Ty::*;
    pub(crate) use crate::row::Rate::*;
    use crate::{Family, Ty};
    pub use crate::{Features, Inputs, Meaning, Outputs, Row, Traits, Visitor};
    pub use lanesmith_bits::{Binary, Exact, Float, Format, Rounding, Unary, Word};

    macro_rules! constants {
        ($owner:ident: $($name:ident)*) => { $(pub const $name: $owner = $owner::$name;)* };
    }
    constants!(Features: GFX8 GFX9 GFX11 GFX12 GFX8_9 GFX9_UP GFX10_UP GFX11_UP GFX8_TO_10 GFX8_TO_11);
    constants!(Features: GFX908 GFX90A GFX940 GFX950 GFX10_3 MAD_MIX FMA_MIX MAD_F32 DEEP_LEARNING DOT DOT_ACCUMULATE SCALAR_FLOAT);
    constants!(Traits: COMMUTES TIED SATURATES OP_SEL NO_SDWA ONLY_SHORT BITWISE LOOSE DEFINES_NAN MIXED SIGN_MODIFIERS);
    constants!(Traits: TRUTH_TABLE SIGNEDNESS ZEROES_UPPER WRITES_HIGH CROSS_LANE EARLY_CLOBBER DUAL DUAL_SECOND);
    constants!(Traits: NEVER_FLUSHES UNSIGNED_IMMEDIATE DOT_PRODUCT NARROW_BUS OPEN_CLAMP NO_CLAMP NO_SCALE HALF_AMOUNT MAY_SIGNAL);
    constants!(Traits: COPIES SIGNED_RESULT NOMINAL APPROXIMATE ORDINARY_MODES);

    pub const fn short(result: Ty, sources: &'static [Ty]) -> Row {
        Row::new(Family::Short, Some(result), sources)
    }

    pub const fn vop3(result: Ty, sources: &'static [Ty]) -> Row {
        Row::new(Family::Vop3, Some(result), sources)
    }

    pub const fn vop3p(result: Ty, sources: &'static [Ty]) -> Row {
        Row::new(Family::Vop3p, Some(result), sources).on(GFX9_UP)
    }

    pub const fn sop(result: Ty, sources: &'static [Ty]) -> Row {
        Row::new(Family::Scalar, Some(result), sources)
    }

    /// A 16-bit VOP3 opcode that came with gfx9.
    pub const fn vop3_halves(result: Ty, sources: &'static [Ty]) -> Row {
        vop3(result, sources).on(GFX9_UP).with(OP_SEL)
    }

    /// A 16-bit integer opcode of gfx8, which lost its short form in gfx10.
    pub const fn short16() -> Row {
        short(I16, &[I16; 2]).vop3_only_on(GFX10_UP)
    }

    pub const fn scalar_float(result: Ty, sources: &'static [Ty]) -> Row {
        sop(result, sources).on(SCALAR_FLOAT)
    }

    #[inline(always)]
    pub fn words<W: Word>(inputs: &Inputs<W>, _: &Row) -> [W; 3] {
        inputs.sources
    }

    #[inline(always)]
    pub fn floats<W: Word>(inputs: &Inputs<W>, row: &Row) -> [Float<W>; 3] {
        [float(inputs, row, 0), float(inputs, row, 1), float(inputs, row, 2)]
    }

    #[inline(always)]
    fn float<W: Word>(inputs: &Inputs<W>, row: &Row, index: usize) -> Float<W> {
        let format = if index < row.sources.len() { row.sources[index].format() } else { None };
        format.unwrap_or(Format::F32).of(inputs.sources[index])
    }

    /// A shift whose amount may have another width.
    #[inline(always)]
    pub fn shift<W: Word>(op: Binary, value: W, amount: W) -> W {
        value.binary(op, amount.resize(value.width()))
    }

    /// The index that `count` gives, or -1 if no bit is set.
    #[inline(always)]
    pub fn first_set<W: Word>(count: Unary, value: W) -> W {
        value.is_zero().select(value.constant(32, u128::MAX), value.unary(count).low(32))
    }

    /// The distance from the top to the first bit that differs from the sign, or -1.
    #[inline(always)]
    pub fn first_unlike_sign<W: Word>(value: W) -> W {
        first_set(Unary::LeadingZeros, value ^ value.sign().sext(value.width()))
    }

    /// The low `width` bits set, for a width below that of the word.
    #[inline(always)]
    pub fn low_mask<W: Word>(width: W) -> W {
        !width.of(-1).shl(width)
    }

    /// The low `width` bits of `value`, extended; 0 if `width` is.
    #[inline(always)]
    pub fn low_field<W: Word>(value: W, width: W, signed: bool) -> W {
        let extended = if signed { value.shl(width.negated()).ashr(width.negated()) } else { value & low_mask(width) };
        width.is_zero().select(value.of(0), extended)
    }

    #[inline(always)]
    pub fn add_with_carry<W: Word>(a: W, b: W, carry: W) -> (W, W) {
        let sum = a.zext(33) + b.zext(33) + carry.zext(33);
        (sum.low(32), sum.sign())
    }

    #[inline(always)]
    pub fn sub_with_borrow<W: Word>(a: W, b: W, borrow: W) -> (W, W) {
        let difference = a.zext(33) - b.zext(33) - borrow.zext(33);
        (difference.low(32), difference.sign())
    }
}
