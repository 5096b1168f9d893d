//! Reads waits, hints and the ends of programs, and spells waits.

use super::error::{Parsed, invalid, unsupported};
use super::operands::{integer, register};
use crate::{Counter, Features, Hint, HintKind, Register, Statement, Target, Wait};

const RETURN_ADDRESS: Register = Register::scalar(30).spanning(2);
const COUNTER_NAMES: [(Counter, &str); 17] = [
    (Counter::Vm, "vmcnt"),
    (Counter::Vs, "vscnt"),
    (Counter::Lgkm, "lgkmcnt"),
    (Counter::Exp, "expcnt"),
    (Counter::Load, "loadcnt"),
    (Counter::Store, "storecnt"),
    (Counter::Sample, "samplecnt"),
    (Counter::Bvh, "bvhcnt"),
    (Counter::Ds, "dscnt"),
    (Counter::Km, "kmcnt"),
    (Counter::SaSdst, "sa_sdst"),
    (Counter::VaVcc, "va_vcc"),
    (Counter::VmVsrc, "vm_vsrc"),
    (Counter::VaSsrc, "va_ssrc"),
    (Counter::VaSdst, "va_sdst"),
    (Counter::VaVdst, "va_vdst"),
    (Counter::Hold, "hold_cnt"),
];

const GFX12_COUNTERS: [Counter; 7] =
    [Counter::Load, Counter::Store, Counter::Sample, Counter::Bvh, Counter::Ds, Counter::Km, Counter::Exp];

/// The fields of `s_wait_alu` and `s_waitcnt_depctr`: counter, lowest bit and width.
const ALU_FIELDS: [(Counter, u32, u32); 6] = [
    (Counter::SaSdst, 0, 1),
    (Counter::VaVcc, 1, 1),
    (Counter::VmVsrc, 2, 3),
    (Counter::VaSsrc, 8, 1),
    (Counter::VaSdst, 9, 3),
    (Counter::VaVdst, 12, 4),
];

fn counter(name: &str) -> Counter {
    COUNTER_NAMES.iter().find(|(_, known)| *known == name).map_or(Counter::Other, |(counter, _)| *counter)
}

impl std::fmt::Display for Counter {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(COUNTER_NAMES.iter().find(|(counter, _)| counter == self).map_or("unknown", |(_, name)| name))
    }
}

impl Wait {
    /// One instruction that waits for memory. `Vs` must stand alone, and so must a counter of gfx12 but for `Load` or
    /// `Store` followed by `Ds`.
    pub fn for_memory(counts: &[(Counter, u32)], target: &Target) -> Self {
        let text = match counts {
            [(Counter::Vs, count)] => format!("s_waitcnt_vscnt null, {count:#x}"),
            _ if target.has(Features::GFX12) => {
                let names: String = counts.iter().map(|(counter, _)| format!("_{counter}")).collect();
                format!("s_wait{names} {:#x}", counts.iter().fold(0, |bits, (_, count)| bits << 8 | count))
            }
            _ => counts.iter().fold("s_waitcnt".into(), |text, (counter, count)| format!("{text} {counter}({count})")),
        };
        Self { text, counts: counts.to_vec() }
    }

    /// Drains these ALU counters.
    pub fn for_alu(counters: &[Counter], target: &Target) -> Self {
        let fields = ALU_FIELDS.iter().filter(|(counter, ..)| counters.contains(counter));
        let bits = fields.fold(0xffff, |bits, (_, low, width)| bits & !(((1 << width) - 1) << low));
        let mnemonic = if target.has(Features::GFX12) { "s_wait_alu" } else { "s_waitcnt_depctr" };
        Self { text: format!("{mnemonic} {bits:#x}"), counts: counters.iter().map(|&counter| (counter, 0)).collect() }
    }
}

/// `None` if the mnemonic may be that of an ALU instruction.
pub(super) fn read(mnemonic: &str, operands: &str, target: &Target) -> Option<Parsed<Statement>> {
    let text = || format!("{mnemonic} {operands}").trim_end().to_owned();
    let hint = |kind| Ok(Statement::Hint(Hint { kind, text: text() }));
    Some(match mnemonic {
        "s_endpgm" => Ok(Statement::End),
        "s_nop" => integer(operands)
            .map(|count| Statement::Nop((count & 15) as u8 + 1))
            .ok_or_else(|| invalid("s_nop takes a count")),
        "s_setpc_b64" | "s_set_pc_i64" if register(operands) == Some(RETURN_ADDRESS) => {
            Ok(Statement::Return(RETURN_ADDRESS))
        }
        "s_sendmsg" if operands.contains("MSG_DEALLOC_VGPRS") => hint(HintKind::ReleaseVectors),
        "s_delay_alu" => hint(HintKind::Delay),
        "s_code_end" => hint(HintKind::CodeEnd),
        "s_setprio" => hint(HintKind::Priority),
        "s_inst_prefetch" => hint(HintKind::Prefetch),
        "s_set_inst_prefetch_distance" => hint(HintKind::PrefetchDistance),
        "s_clause" => match integer(operands) {
            Some(bits) => hint(HintKind::Clause((bits & 63) as u8 + 1)),
            None => Err(unsupported("a clause whose length is not a plain number")),
        },
        _ if mnemonic.starts_with("s_wait") && mnemonic != "s_wait_idle" && !operands.starts_with('{') => {
            counts(mnemonic, operands, target).map(|counts| Statement::Wait(Wait { text: text(), counts }))
        }
        _ => {
            let on_wave = super::wave::read(mnemonic, operands, target);
            return on_wave.or_else(|| super::transfer::read(mnemonic, operands, target));
        }
    })
}

fn counts(mnemonic: &str, operands: &str, target: &Target) -> Parsed<Vec<(Counter, u32)>> {
    let malformed = || invalid(format!("cannot read the counts of `{mnemonic}`"));
    // The RDNA4 manual makes it an `s_wait_idle`, whatever its operand.
    if mnemonic == "s_waitcnt" && target.has(Features::GFX12) {
        return Ok(GFX12_COUNTERS.map(|counter| (counter, 0)).into());
    }
    if operands.contains('(') {
        let items = operands.split([' ', '&', ',']).filter(|item| !item.is_empty());
        let count = |item: &str| {
            let (name, count) = item.strip_suffix(')')?.split_once('(')?;
            Some((
                counter(name.trim_start_matches("depctr_").trim_end_matches("_sat")),
                integer(count)?.try_into().ok()?,
            ))
        };
        let mut counts = Vec::new();
        for item in items {
            let (counter, count) = count(item).ok_or_else(malformed)?;
            // Of two counts for one counter, the assembler keeps the last.
            counts.retain(|&(earlier, _)| earlier != counter);
            counts.push((counter, count));
        }
        return Ok(counts);
    }
    if operands.split_once(',').is_some_and(|(register, _)| register.trim() != "null") {
        return Err(unsupported("a wait whose count is in a register"));
    }
    let bits = operands.rsplit(',').next().and_then(|last| integer(last.trim())).ok_or_else(malformed)? as u32;
    let field = |low: u32, width: u32| bits >> low & ((1 << width) - 1);
    Ok(match mnemonic {
        "s_wait_alu" | "s_waitcnt_depctr" => {
            ALU_FIELDS.map(|(counter, low, width)| (counter, field(low, width))).into()
        }
        "s_waitcnt" if target.has(Features::GFX11_UP) => {
            vec![(Counter::Vm, field(10, 6)), (Counter::Exp, field(0, 3)), (Counter::Lgkm, field(4, 6))]
        }
        "s_waitcnt" => {
            let vector_memory = field(0, 4) | field(14, if target.has(Features::GFX8) { 0 } else { 2 }) << 4;
            let lgkm = field(8, if target.has(Features::GFX8_9) { 4 } else { 6 });
            vec![(Counter::Vm, vector_memory), (Counter::Exp, field(4, 3)), (Counter::Lgkm, lgkm)]
        }
        _ => match mnemonic.split('_').skip(2).collect::<Vec<_>>()[..] {
            [first, second] => vec![(counter(first), field(8, 6)), (counter(second), field(0, 6))],
            [only] => vec![(counter(only), bits)],
            _ => return Err(malformed()),
        },
    })
}
