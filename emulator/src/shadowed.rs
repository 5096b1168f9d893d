//! The value domain of the emulator: concrete bits, and which of them come from storage that nothing wrote.

use lanesmith_bits::{Binary, Bv, FloatOp, Format, Known, Lane, Ternary, Unary, Word};

#[derive(Clone, Copy, Debug)]
pub struct Shadowed {
    value: Lane,
    /// The bits that may change with the contents of unwritten storage.
    pub undefined: u64,
}

impl Shadowed {
    #[inline(always)]
    pub fn new(width: u32, bits: u64, undefined: u64) -> Self {
        Self { value: Lane::new(width, bits), undefined: Lane::new(width, undefined).bits() }
    }

    #[inline(always)]
    pub fn word(bits: u32, undefined: u32) -> Self {
        Self::new(32, bits.into(), undefined.into())
    }

    #[inline(always)]
    pub fn bits(self) -> u64 {
        self.value.bits()
    }

    /// The same bits, all in the shadow.
    pub fn hidden(self) -> Self {
        Self::new(self.width(), self.bits(), u64::MAX)
    }

    /// The bits, if none is in the shadow.
    #[inline(always)]
    pub fn certain(self) -> Option<u64> {
        (self.undefined == 0).then(|| self.bits())
    }

    pub fn exact(self) -> Bv {
        Bv::new(self.width(), self.bits().into())
    }

    pub fn known(self) -> Known {
        Known::new(self.width(), self.bits().into(), self.undefined.into())
    }

    #[inline(always)]
    fn mask(self) -> Lane {
        Lane::new(self.width(), self.undefined)
    }

    /// The domain of known bits says which bits of a result its undefined operands reach.
    #[inline(always)]
    fn spreading(value: Lane, undefined: u64, on_known_bits: impl FnOnce() -> Known) -> Self {
        #[cold]
        #[inline(never)]
        fn unknown(on_known_bits: impl FnOnce() -> Known) -> u64 {
            on_known_bits().unknown as u64
        }
        Self { value, undefined: if undefined == 0 { 0 } else { unknown(on_known_bits) } }
    }
}

/// The values of a [`WaveState`](lanesmith_isa::WaveState) that keeps in the shadow whatever the model leaves open.
#[macro_export]
macro_rules! shadow_open_values {
    () => {
        type Word = $crate::Shadowed;

        fn constant(&self, width: u32, bits: u64) -> Self::Word {
            $crate::Shadowed::new(width, bits, 0)
        }

        fn known(&self, value: Self::Word) -> Option<u64> {
            value.certain()
        }

        fn unconstrained(&mut self, nominal: Self::Word) -> Self::Word {
            nominal.hidden()
        }
    };
}

impl Word for Shadowed {
    #[inline(always)]
    fn width(self) -> u32 {
        self.value.width()
    }

    #[inline(always)]
    fn constant(self, width: u32, bits: u128) -> Self {
        Self::new(width, bits as u64, 0)
    }

    #[inline(always)]
    fn unary(self, op: Unary) -> Self {
        Self::spreading(self.value.unary(op), self.undefined, move || self.known().unary(op))
    }

    #[inline(always)]
    fn binary(self, op: Binary, other: Self) -> Self {
        let undefined = self.undefined | other.undefined;
        Self::spreading(self.value.binary(op, other.value), undefined, move || self.known().binary(op, other.known()))
    }

    #[inline(always)]
    fn ternary(self, op: Ternary, second: Self, third: Self) -> Self {
        if op == Ternary::Select && self.undefined == 0 {
            return if self.bits() != 0 { second } else { third };
        }
        let (value, undefined) =
            (self.value.ternary(op, second.value, third.value), self.undefined | second.undefined | third.undefined);
        Self::spreading(value, undefined, move || self.known().ternary(op, second.known(), third.known()))
    }

    #[inline(always)]
    fn field(self, low: u32, width: u32) -> Self {
        Self::new(width, self.bits() >> low, self.undefined >> low)
    }

    #[inline(always)]
    fn concat(self, low: Self) -> Self {
        Self { value: self.value.concat(low.value), undefined: self.mask().concat(low.mask()).bits() }
    }

    #[inline(always)]
    fn sext(self, width: u32) -> Self {
        Self { value: self.value.sext(width), undefined: self.mask().sext(width).bits() }
    }

    #[inline(never)]
    fn float(op: FloatOp, format: Format, operands: [Self; 3]) -> Self {
        let value = Lane::float(op, format, operands.map(|operand| operand.value));
        let undefined = operands.iter().fold(0, |all, operand| all | operand.undefined);
        Self::spreading(value, undefined, || Known::float(op, format, operands.map(Self::known)))
    }
}

impl std::ops::Not for Shadowed {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self { value: !self.value, ..self }
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident $op:ident),*) => {$(
        impl std::ops::$operator for Shadowed {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.binary(Binary::$op, other)
            }
        }
    )*};
}
operators!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Add add Add, Sub sub Sub, Mul mul Mul);
