//! Prints statements as `llvm-mc` reads them.

use super::modifiers::{PART_NAMES, REST_NAMES, SCALE_NAMES};
use crate::operand::INLINE_FLOATS;
use crate::{
    Destination, Encoding, Family, Instruction, Modifiers, Operand, Part, Register, Rest, Statement, Target, Traits, Ty,
};

impl Statement {
    /// As `llvm-mc` reads it for this target.
    pub fn print(&self, target: &Target) -> String {
        match self {
            Statement::Alu(instruction) => instruction.print(target),
            Statement::Dual(pair) => pair.each_ref().map(|half| half.print_as_half(target)).join(" :: "),
            Statement::Swap([a, b], None) => format!("v_swap_b32 {a}, {b}"),
            Statement::Swap([a, b], Some([x, y])) => format!("v_swap_b16 {}, {}", half(*a, *x == 1), half(*b, *y == 1)),
            Statement::Transfer(transfer) => transfer.text.clone(),
            Statement::Wave(wave) => wave.text.clone(),
            Statement::Wait(wait) => wait.text.clone(),
            Statement::Symbolic(symbolic) => symbolic.text.concat(),
            Statement::Nop(states) => format!("s_nop {}", states - 1),
            Statement::Hint(hint) => hint.text.clone(),
            Statement::Return(address) => format!("s_setpc_b64 {address}"),
            Statement::End => "s_endpgm".into(),
        }
    }
}

fn half(register: Register, high: bool) -> String {
    format!("{register}.{}", if high { 'h' } else { 'l' })
}

fn constant(bits: u64, ty: Ty) -> String {
    if let Some(value) = ty.inline_integer(bits) {
        return value.to_string();
    }
    match ty.inline_floats().iter().position(|&inline| inline == bits) {
        Some(8) if bits > u32::MAX.into() => "0.15915494309189532".into(),
        Some(index) if ty.format().is_some() || ty.width() != 32 || ty.is_packed() => INLINE_FLOATS[index].0.into(),
        _ => format!("{:#x}", ty.literal(bits).map_or(bits, u64::from)),
    }
}

impl Instruction {
    pub fn print(&self, target: &Target) -> String {
        let opcode = self.form.opcode;
        let suffix = match self.encoding {
            _ if opcode.family(target) != Family::Short || opcode.row.is(Traits::ONLY_SHORT) => "",
            Encoding::Short => "_e32",
            Encoding::Long => "_e64",
            Encoding::Sdwa => "_sdwa",
        };
        let operands = self.operands(target, !opcode.row.is(Traits::IMPLICIT_VCC));
        let words = [format!("{}{suffix}", opcode.spelling(target)), operands];
        words.into_iter().chain(self.modifiers(target)).collect::<Vec<_>>().join(" ")
    }

    fn print_as_half(&self, target: &Target) -> String {
        format!("v_dual_{} {}", &self.form.opcode.spelling(target)[2..], self.operands(target, false))
    }

    fn operands(&self, target: &Target, with_mask: bool) -> String {
        let (form, row) = (&self.form, &self.form.opcode.row);
        let register = |register: Register, ty: Ty, part: Part| match form.names_halves(target)
            && ty.width() == 16
            && register.is_vector()
        {
            true => half(register, part == Part::Half(1)),
            false => register.to_string(),
        };
        let mut items = Vec::new();
        items.extend(
            self.destination.zip(row.result).map(|(destination, ty)| register(destination, ty, form.destination.part)),
        );
        items.extend(self.mask_out.map(|mask| mask.to_string()));
        for (index, operand) in self.written_sources().iter().enumerate() {
            let (ty, modifiers) = (form.named_type(index, target), form.sources[index]);
            let is_high_amount = row.is(Traits::HALF_AMOUNT) && modifiers.part == Part::Half(1);
            let mut text = match *operand {
                Operand::Register(source) if is_high_amount => register(source, Ty::I16, modifiers.part),
                Operand::Register(source) => register(source, ty, modifiers.part),
                Operand::Constant(bits) if row.family == Family::ScalarImmediate => format!("{:#x}", bits as u16),
                Operand::Constant(bits) if row.immediate == Some(index) => format!("{bits:#x}"),
                Operand::Constant(bits) => constant(bits, form.constant_type(index)),
            };
            if modifiers.abs {
                text = format!("|{text}|");
            }
            if modifiers.neg && (row.family != Family::Vop3p || row.is(Traits::MIXED)) {
                text = if operand.register().is_some() || modifiers.abs {
                    format!("-{text}")
                } else {
                    format!("neg({text})")
                };
            }
            items.push(if modifiers.sext { format!("sext({text})") } else { text });
        }
        items.extend(self.mask_in.and_then(Operand::register).filter(|_| with_mask).map(|mask| mask.to_string()));
        items.join(", ")
    }

    fn modifiers(&self, target: &Target) -> Vec<String> {
        let (form, row) = (&self.form, &self.form.opcode.row);
        let sources = &form.sources[..row.sources.len()];
        let list = |name: &str, bits: Vec<bool>, default: bool| {
            let digits: Vec<_> = bits.iter().map(|&bit| if bit { "1" } else { "0" }).collect();
            bits.iter().any(|&bit| bit != default).then(|| format!("{name}:[{}]", digits.join(",")))
        };
        let each = |flag: fn(&Modifiers) -> bool| sources.iter().map(flag).collect::<Vec<_>>();
        let mut high_halves = each(|source| source.part == Part::Half(1));
        let mut items = Vec::new();
        if row.family == Family::Vop3p {
            items.extend(list("op_sel", high_halves, false));
            if row.is(Traits::MIXED) {
                items.extend(list("op_sel_hi", each(|source| source.part != Part::Whole), false));
            } else {
                items.extend(list("op_sel_hi", each(|source| !source.high_from_low), true));
                let negated = (0..sources.len()).map(|index| sources[index].neg || form.table >> index & 1 != 0);
                items.extend(list("neg_lo", negated.collect(), false));
                items.extend(list("neg_hi", each(|source| source.neg_high), false));
            }
        } else if let (Part::Byte(byte), Encoding::Long) = (sources[0].part, self.encoding) {
            let bits = vec![byte & 1 != 0, byte & 2 != 0, form.destination.part == Part::Half(1)];
            items.extend(match row.family {
                Family::Short => Some(format!("byte_sel:{byte}")),
                _ => list("op_sel", bits, false),
            });
        } else if self.encoding == Encoding::Long {
            items.extend((form.table != 0).then(|| format!("bitop3:{:#x}", form.table)));
            let unnamed = self.sources.iter().zip(&high_halves).any(|(operand, &high)| high && !operand.is_vector());
            high_halves.push(form.destination.part == Part::Half(1));
            items.extend(list("op_sel", high_halves, false).filter(|_| unnamed || !form.names_halves(target)));
        }
        items.extend(form.clamp.then(|| "clamp".into()));
        items.extend(
            SCALE_NAMES
                .iter()
                .find(|(_, scale)| *scale == form.scale && form.scale != 0)
                .map(|(name, _)| name.to_string()),
        );
        let name = |part: Part| PART_NAMES[Part::ALL.iter().position(|known| *known == part).unwrap_or(0)];
        if let (Some(width), Encoding::Sdwa) = (row.small_source, self.encoding) {
            // The lowest part is spelled as llc spells it.
            let lowest = if width == 8 { Part::Byte(0) } else { Part::Half(0) };
            let part = if sources[0].part == Part::Whole { lowest } else { sources[0].part };
            items.push(format!("src0_sel:{}", name(part)));
        } else if self.encoding == Encoding::Sdwa {
            let whole = form.destination.rest == Rest::Unknown
                || form.destination.rest == Rest::Zero && form.destination == Destination::natural(form.opcode, target);
            let written = if whole { Destination::default() } else { form.destination };
            let rest = REST_NAMES.iter().find(|(_, rest)| *rest == written.rest).map_or("", |(name, _)| name);
            items.extend(row.result.map(|_| format!("dst_sel:{} dst_unused:{rest}", name(written.part))));
            items.extend(
                sources
                    .iter()
                    .take(2)
                    .enumerate()
                    .map(|(index, source)| format!("src{index}_sel:{}", name(source.part))),
            );
        }
        items
    }
}
