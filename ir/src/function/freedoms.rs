//! The flags and attributes that give a function freedom, and the float modes that are not modelled.

use super::operation::{Arithmetic, Cast, Instruction, Operand, Operation, Source};
use super::signature::Function;
use crate::intrinsic::stem;
use crate::problem::{Place, Problem};
use crate::program::Flags;
use lanesmith_bits::Binary;
use rustc_hash::FxHashSet;
use std::borrow::Cow;

/// The attributes that stand for flags on every instruction.
const IMPLIED: [(&str, Flags); 5] = [
    ("no-nans-fp-math", Flags::NNAN),
    ("no-infs-fp-math", Flags::NINF),
    ("no-signed-zeros-fp-math", Flags::NSZ),
    ("approx-func-fp-math", Flags::INEXACT),
    ("unsafe-fp-math", Flags::INEXACT.union(Flags::CONTRACT)),
];

#[doc(hidden)]
impl Function {
    pub(crate) fn implied_flags(&self) -> Flags {
        let present = IMPLIED.into_iter().filter(|(name, _)| self.attribute(name) == Some("true"));
        present.fold(Flags::empty(), |flags, (_, flag)| flags | flag)
    }

    /// A copy whose attributes imply no flags. `change` gets each instruction's flags, including the implied flags.
    /// The flags of an address stay, since they say what it may overlap.
    fn with_flags(&self, change: impl Fn(Flags) -> Flags) -> Self {
        let (mut copy, implied) = (self.clone(), self.implied_flags());
        IMPLIED.iter().for_each(|(name, _)| _ = copy.attributes.remove(*name));
        for instruction in copy.body.iter_mut().filter(|instruction| !is_address(instruction)) {
            instruction.flags = change(instruction.flags | implied);
            if implied.contains(Flags::INEXACT) {
                instruction.attributes.get_or_insert_default().accuracy.flags |= Flags::INEXACT;
            }
        }
        copy
    }

    /// The function without any flag that only adds freedom, `contract` aside. Code that is right for the result is
    /// right for the original too.
    pub fn without_freedoms(&self) -> Cow<'_, Self> {
        let is_free =
            |instruction: &Instruction| !is_address(instruction) && !(instruction.flags - Flags::CONTRACT).is_empty();
        match self.body.iter().any(is_free) || !self.implied_flags().is_empty() {
            true => Cow::Owned(self.with_flags(|flags| flags & Flags::CONTRACT)),
            false => Cow::Borrowed(self),
        }
    }

    /// As [`without_freedoms`](Self::without_freedoms), but with the flags that can make code shorter by promising that
    /// a value is no NaN, that a sum or a truncation does not wrap, or that a quotient is exact. `None` if it has none of
    /// them.
    pub fn with_promises(&self) -> Option<Self> {
        // Nearly every sum has `nsw`, which helps only where the sum is then taken as a signed number.
        let signed_readers = self.body.iter().filter(|reader| reads_as_signed(reader));
        let signed: FxHashSet<_> =
            signed_readers.flat_map(|reader| &reader.operands).filter_map(Operand::index).collect();
        let promises = |position: usize, instruction: &Instruction| match instruction.operation {
            Operation::Integer(Binary::Add | Binary::Sub) if signed.contains(&(self.parameters.len() + position)) => {
                Flags::NUW | Flags::NSW
            }
            Operation::Integer(Binary::Add | Binary::Sub) => Flags::NUW,
            Operation::Integer(Binary::UDiv | Binary::SDiv) => Flags::EXACT,
            Operation::Cast(Cast::Resize) => Flags::NUW | Flags::NSW,
            _ if instruction.operands.iter().any(|operand| operand.ty.format().is_some()) => Flags::NNAN,
            _ => Flags::empty(),
        };
        let implied = self.implied_flags();
        let has_promise = |(position, instruction): (_, &Instruction)| {
            (instruction.flags | implied).intersects(promises(position, instruction))
        };
        self.body.iter().enumerate().any(has_promise).then(|| {
            let mut copy = self.with_flags(|flags| flags);
            let kept = copy.body.iter_mut().enumerate().filter(|(_, instruction)| !is_address(instruction));
            kept.for_each(|(position, instruction)| {
                instruction.flags &= promises(position, instruction) | Flags::CONTRACT
            });
            copy
        })
    }

    /// Whether it has a product that `contract` might let a sum absorb.
    pub fn may_contract(&self) -> bool {
        let implied = self.implied_flags();
        self.body
            .iter()
            .any(|instruction| is_product(instruction) && (instruction.flags | implied).contains(Flags::CONTRACT))
    }

    /// The function with `contract` everywhere, as llc reads it under `-fp-contract=fast`.
    pub fn with_contraction(&self) -> Self {
        self.with_flags(|flags| flags | Flags::CONTRACT)
    }

    /// As LLVM's inliner does, drops each freedom that the callee lacks. Fails if the callee needs another float mode.
    pub(crate) fn absorb_float_attributes(&mut self, callee: &Self, call: Place) -> Result<(), Problem> {
        for (name, _) in IMPLIED.into_iter().filter(|(name, _)| callee.attribute(name) != Some("true")) {
            self.attributes.remove(name);
        }
        let has_floats = |instruction: &Instruction| {
            let is_float = |operand: &Operand| operand.ty.scalar().is_some_and(|scalar| scalar.format().is_some());
            instruction.operands.iter().any(is_float)
        };
        let adapts =
            callee.attribute("denormal-fp-math").is_some_and(|mode| matches!(mode, "dynamic" | "dynamic,dynamic"))
                && callee.attribute("denormal-fp-math-f32").is_none()
                && callee.attribute("strictfp").is_none();
        let mode = |function: &Self| {
            ([true, false].map(|single| function.flushes_denormals(single)), function.unmodelled_float_mode())
        };
        match adapts || mode(self) == mode(callee) || !callee.body.iter().any(has_floats) {
            true => Ok(()),
            false => Err(call.unsupported(format!("a call to @{}, which has another float mode", callee.name))),
        }
    }

    /// Why the function's float mode is not modelled. The modelled modes round to nearest, and either keep denormals
    /// or flush them with their sign on input and output alike.
    pub fn unmodelled_float_mode(&self) -> Option<String> {
        let is_plain =
            |mode: &str| matches!(mode, "ieee" | "ieee,ieee" | "preserve-sign" | "preserve-sign,preserve-sign");
        let odd = |name: &str| self.attribute(name).filter(|mode| !is_plain(mode));
        let mode = ["denormal-fp-math", "denormal-fp-math-f32"].into_iter().find_map(odd);
        let marker = ["denormal_fpenv", "strictfp"].into_iter().find(|name| self.attribute(name).is_some());
        mode.map(|mode| format!("float arithmetic in the denormal mode \"{mode}\""))
            .or_else(|| marker.map(|name| format!("float arithmetic under `{name}`")))
    }
}

fn reads_as_signed(instruction: &Instruction) -> bool {
    match &instruction.operation {
        Operation::IntegerCompare(comparison) => comparison.op == Binary::Slt,
        Operation::Intrinsic(name) => matches!(stem(name), "abs" | "smin" | "smax"),
        operation => matches!(operation, Operation::Integer(Binary::Ashr)),
    }
}

fn is_address(instruction: &Instruction) -> bool {
    matches!(instruction.operation, Operation::Address { .. })
}

/// Whether the instruction is an `fmul`, or the `fadd` of a value to itself, which is a product with two.
pub(crate) fn is_product(instruction: &Instruction) -> bool {
    match (&instruction.operation, &instruction.operands[..]) {
        (Operation::Float(Arithmetic::Multiply), _) => true,
        (
            Operation::Float(Arithmetic::Add),
            [Operand { source: Source::Value(a), .. }, Operand { source: Source::Value(b), .. }],
        ) => a == b,
        _ => false,
    }
}
