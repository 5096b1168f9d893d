//! Waits, hints and the ends of programs.

use super::operands::{integer, register};
use super::{Parsed, invalid, unsupported};
use crate::{Features, Register, Statement, Target, Wait};

/// The fields of `s_wait_alu` and `s_waitcnt_depctr`: name, lowest bit and width.
const ALU_COUNTERS: [(&str, u32, u32); 6] =
    [("sa_sdst", 0, 1), ("va_vcc", 1, 1), ("vm_vsrc", 2, 3), ("va_ssrc", 8, 1), ("va_sdst", 9, 3), ("va_vdst", 12, 4)];

const HINTS: [&str; 6] =
    ["s_delay_alu", "s_clause", "s_code_end", "s_setprio", "s_inst_prefetch", "s_set_inst_prefetch_distance"];

impl Wait {
    /// Drains these ALU counters.
    pub fn for_alu(counters: &[&str], target: &Target) -> Self {
        let fields = ALU_COUNTERS.iter().filter(|(name, ..)| counters.contains(name));
        let bits = fields.fold(0xffff, |bits, (_, low, width)| bits & !(((1 << width) - 1) << low));
        let mnemonic = if target.has(Features::GFX12) { "s_wait_alu" } else { "s_waitcnt_depctr" };
        Self {
            text: format!("{mnemonic} {bits:#x}"),
            counts: counters.iter().map(|name| (name.to_string(), 0)).collect(),
        }
    }

    pub(crate) fn is_for_alu(&self) -> bool {
        self.counts
            .iter()
            .all(|(counter, _)| ALU_COUNTERS.iter().any(|(name, ..)| name == counter) || counter == "hold_cnt")
    }

    /// What a callable function starts with, since its caller's loads may be in flight.
    pub fn on_entry(target: &Target) -> Vec<Statement> {
        let lines = match target.has(Features::GFX12) {
            true => &[
                "s_wait_loadcnt_dscnt 0x0",
                "s_wait_expcnt 0x0",
                "s_wait_samplecnt 0x0",
                "s_wait_bvhcnt 0x0",
                "s_wait_kmcnt 0x0",
            ][..],
            false => &["s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)"],
        };
        lines.iter().filter_map(|line| Statement::read(line, target).ok()).collect()
    }
}

/// `None` if the mnemonic is not one of these.
pub(super) fn read(mnemonic: &str, operands: &str, target: &Target) -> Option<Parsed<Statement>> {
    let text = format!("{mnemonic} {operands}").trim_end().to_owned();
    Some(match mnemonic {
        "s_endpgm" => Ok(Statement::End),
        "s_nop" => integer(operands)
            .map(|count| Statement::Nop((count & 15) as u8 + 1))
            .ok_or_else(|| invalid("s_nop takes a count")),
        "s_setpc_b64" | "s_set_pc_i64" => match register(operands) {
            Some(address) if address == Register::scalar(30).spanning(2) => Ok(Statement::Return(address)),
            _ => Err(unsupported("a jump to anywhere but the return address")),
        },
        "s_sendmsg" if operands.contains("MSG_DEALLOC_VGPRS") => Ok(Statement::Hint(text)),
        _ if HINTS.contains(&mnemonic) => Ok(Statement::Hint(text)),
        _ if mnemonic.starts_with("s_wait") => {
            counts(mnemonic, operands, target).map(|counts| Statement::Wait(Wait { text, counts }))
        }
        _ if mnemonic.starts_with("s_cbranch") || mnemonic == "s_branch" => {
            Err(unsupported(format!("a branch (`{mnemonic}`)")))
        }
        "s_swappc_b64" | "s_call_b64" | "s_getpc_b64" => Err(unsupported(format!("a call (`{mnemonic}`)"))),
        _ => return super::transfer::read(mnemonic, operands, target),
    })
}

fn counts(mnemonic: &str, operands: &str, target: &Target) -> Parsed<Vec<(String, u32)>> {
    let malformed = || invalid(format!("cannot read the counts of `{mnemonic}`"));
    if operands.contains('(') {
        let items = operands.split([' ', '&', ',']).filter(|item| !item.is_empty());
        let count = |item: &str| {
            let (name, count) = item.strip_suffix(')')?.split_once('(')?;
            Some((name.trim_start_matches("depctr_").to_owned(), integer(count)? as u32))
        };
        return items.map(count).collect::<Option<_>>().ok_or_else(malformed);
    }
    if operands.split_once(',').is_some_and(|(register, _)| register.trim() != "null") {
        return Err(unsupported("a wait whose count is in a register"));
    }
    let bits = operands.rsplit(',').next().and_then(|last| integer(last.trim())).ok_or_else(malformed)? as u32;
    let field = |low: u32, width: u32| bits >> low & ((1 << width) - 1);
    let named = |counts: &[(&str, u32)]| counts.iter().map(|(name, count)| (name.to_string(), *count)).collect();
    Ok(match mnemonic {
        "s_wait_alu" | "s_waitcnt_depctr" => named(&ALU_COUNTERS.map(|(name, low, width)| (name, field(low, width)))),
        "s_waitcnt" if target.has(Features::GFX11_UP) => {
            named(&[("vmcnt", field(10, 6)), ("expcnt", field(0, 3)), ("lgkmcnt", field(4, 6))])
        }
        "s_waitcnt" => {
            named(&[("vmcnt", field(0, 4) | field(14, 2) << 4), ("expcnt", field(4, 3)), ("lgkmcnt", field(8, 6))])
        }
        _ => match mnemonic.split('_').skip(2).collect::<Vec<_>>()[..] {
            [first, second] => named(&[(first, field(8, 6)), (second, field(0, 6))]),
            [only] => named(&[(only, bits)]),
            _ => return Err(malformed()),
        },
    })
}
