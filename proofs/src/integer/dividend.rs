//! Writes a variable that is divided by a constant in terms of its quotient and remainder. A multiplication by the
//! reciprocal then gives that quotient, plus an error that bounds alone show to be zero.

use super::atoms::Atom;
use super::{Integers, power};
use lanesmith_bits::{Binary, Op, Term, Word};
use num_bigint::BigInt;
use num_integer::Integer;
use num_traits::Signed;

impl<'p> Integers<'p> {
    /// Splits the dividend if it is a variable of more than 32 bits. Slices are enough for narrower ones.
    pub(super) fn split_dividend(&mut self, division: Term<'p>) {
        let Op::Binary(op @ (Binary::UDiv | Binary::URem | Binary::SDiv | Binary::SRem)) = division.op() else {
            return;
        };
        let (variable, width, signed) =
            (division.operand(0), division.width(), matches!(op, Binary::SDiv | Binary::SRem));
        let Some(divisor) = division.operand(1).value().filter(|divisor| divisor.is_set()) else { return };
        if width <= 32 || variable.variable().is_none() || self.values.contains_key(&variable) {
            return;
        }
        let divisor = if signed { BigInt::from(divisor.signed()).abs() } else { divisor.bits().into() };
        let (least, most) =
            if signed { (-power(width - 1), power(width - 1) - 1) } else { (0.into(), power(width) - 1) };
        let bounds = [
            (least.div_floor(&divisor), BigInt::div_floor(&most, &divisor)),
            (0.into(), &divisor - 1),
            (0.into(), u8::from(signed).into()),
        ];
        let atom = |part| Atom::Division { variable: variable.index(), width, signed, divisor: divisor.clone(), part };
        let [quotient, remainder, negative] = [0, 1, 2].map(|part| self.atoms.intern(atom(part), bounds[part].clone()));
        // The remainder is that of a negative dividend plus one less than the divisor, so it is never negative.
        let number = quotient.scaled(divisor.clone()) + remainder - negative.scaled(divisor - 1);
        let value = number.clone() + negative.scaled(power(width));
        self.atoms.learn(&number, (least, most));
        self.atoms.learn(&value, (0.into(), power(width) - 1));
        if signed {
            self.atoms.learn(&(number + negative.scaled(power(width - 1))), (0.into(), power(width - 1) - 1));
            self.values.insert(variable.sign(), negative);
        }
        self.cuts.remove(&variable);
        self.values.insert(variable, value);
    }
}
