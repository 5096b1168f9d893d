//! The intrinsics that are opaque operations: exports, images, matrices, messages and hardware registers.

use super::trace::{Kind, Opaque};
use super::tracer::{Tracer, Value};
use crate::event::Piece;
use crate::lanes::immediate;
use crate::terms::{joined, split};
use crate::unmodelled::{self, Product};
use itertools::Itertools;
use lanesmith_bits::{Term, Word};
use lanesmith_ir::{Effect, Element, StepKind, Type, from_bytes, to_bytes};

pub(super) fn words<'p>(value: &Value<'p>) -> Vec<Term<'p>> {
    to_bytes(value).chunks(4).map(|word| joined(word.iter().map(|byte| byte.bits))).collect()
}

pub(super) fn from_words<'p>(words: impl IntoIterator<Item = Term<'p>>, ty: &Type) -> Value<'p> {
    from_bytes(&words.into_iter().flat_map(|word| split(word, 8)).map(Element::defined).collect_vec(), ty)
}

impl<'p> Tracer<'p, '_, '_> {
    /// `name` has its type suffixes.
    pub fn unmodelled(&mut self, name: &str, operands: &[Value<'p>]) -> Option<Value<'p>> {
        let target = *self.start.machine.target();
        let (name, operands) = match (&name.split('.').collect_vec()[..], operands) {
            (["mfma" | "wmma", ..], _) => return self.product(name, operands),
            (["image", parts @ ..], _) => return self.image(parts, operands),
            (["exp", "f32" | "i32"], [destination, enabled, values @ .., done, valid_mask]) => {
                let (enabled, flags) = (immediate(enabled)?, [immediate(done)? != 0, immediate(valid_mask)? != 0]);
                let given =
                    (0..).zip(values).filter(|(word, _)| enabled >> word & 1 != 0).flat_map(|(_, value)| value.clone());
                (unmodelled::export(immediate(destination)?, enabled, flags, &target)?, given.collect())
            }
            (["s", "sendmsg"], [message, value]) => {
                (format!("the message\n{}", immediate(message)?), vec![self.in_first_lane(value[0])])
            }
            (["s", "setreg"], [field, value]) => {
                let (field, value) = (immediate(field)? & 0xffff, self.in_first_lane(value[0]));
                (
                    format!("the write to a hardware register\n{field}"),
                    vec![Element { bits: value.bits.low(1 + (field >> 11)), ..value }],
                )
            }
            _ => return None,
        };
        self.emit(Kind::Opaque(Opaque {
            name,
            operands: Piece::of(&operands, 0),
            results: Vec::new(),
            has_effects: true,
        }));
        Some(Vec::new())
    }

    /// An operand that must be uniform, as llc makes it so.
    pub fn in_first_lane(&self, value: Element<Term<'p>>) -> Element<Term<'p>> {
        Element { bits: self.lanes().first(value.bits), ..value }
    }

    fn product(&mut self, name: &str, operands: &[Value<'p>]) -> Option<Value<'p>> {
        let (given, immediates): (Vec<_>, Vec<_>) = operands
            .iter()
            .enumerate()
            .partition(|(at, value)| value[0].bits.width() > 1 && (name.starts_with("wmma") || *at < 3));
        let given: [_; 3] = given.into_iter().map(|(_, value)| words(value)).collect_array()?;
        let immediates: Vec<_> = immediates.into_iter().map(|(_, value)| immediate(value)).collect::<Option<_>>()?;
        let product = Product::of_intrinsic(name, given.each_ref().map(Vec::len), &immediates)?;
        Some(from_words(self.lanes().product(&product, &given.concat(), given[2].len()), self.flow.step(self.index).ty))
    }

    fn image(&mut self, parts: &[&str], operands: &[Value<'p>]) -> Option<Value<'p>> {
        let (flow, ty, is_store) = (self.flow, self.flow.step(self.index).ty, parts.first()? == &"store");
        let (data, [mask, rest @ .., failure, policy]) = operands.split_at_checked(is_store.into())? else {
            return None;
        };
        let (address, descriptors, unnormalised) = match (parts[0], rest) {
            ("sample" | "gather4", [address @ .., descriptor, sampler, flag]) => {
                (address, vec![descriptor, sampler], Some(immediate(flag)? != 0))
            }
            ("load" | "store" | "getresinfo", [address @ .., descriptor]) => (address, vec![descriptor], None),
            _ => return None,
        };
        let (mask, given) =
            (immediate(mask)?, descriptors.into_iter().chain(data).chain(address).flatten().copied().collect_vec());
        let count = if parts[0] == "gather4" { 4 } else { mask.count_ones() as usize };
        let is_plain =
            immediate(failure)? | immediate(policy)? == 0 && given.iter().all(|word| word.bits.width() == 32);
        (is_plain && data.iter().all(|data| data.len() == count) && (is_store || ty.element_width() == 32))
            .then_some(())?;
        let name = unmodelled::image(parts, mask, unnormalised, self.start.machine.target())?;
        let mut steps = (flow.function.parameters.len()..flow.value_count()).map(|index| flow.step(index));
        let has_effects = steps.any(|step| match step.kind {
            StepKind::Intrinsic(name) => name.contains("store") || name.contains("atomic"),
            StepKind::Access => *step.ty == Type::Void,
            _ => !matches!(step.effect, None | Some(Effect::Phi | Effect::Address(_))),
        });
        let results = self.result_words((0..count).filter(|_| !is_store).map(|_| false));
        let value = results
            .iter()
            .copied()
            .chain(std::iter::repeat_with(|| self.terms.undef(32)))
            .take(ty.scalars().len())
            .map(Element::defined)
            .collect();
        self.emit(Kind::Opaque(Opaque { name, operands: Piece::of(&given, 0), results, has_effects }));
        Some(value)
    }
}
