//! Reads the accesses to hardware registers, the messages and the clocks. The names are those of LLVM 22.

use super::words::{Read, Words, arguments};
use crate::text::error::{Parsed, unsupported};
use crate::text::operands::integer;
use crate::{Action, Features, HardwareField, HardwareRegister, Operand, Query, Register, Target};

const GFX9_10: Features = Features::GFX9.union(Features::GFX10);
const GFX10_11: Features = Features::GFX10.union(Features::GFX11);
const GFX9_TO_11: Features = GFX9_10.union(Features::GFX11);

/// The names after `HW_REG_`, each with its number and its processors.
const REGISTERS: [(&str, u8, Features); 44] = [
    ("MODE", 1, Features::ANY),
    ("STATUS", 2, Features::ANY),
    ("TRAPSTS", 3, Features::GFX8_TO_11),
    ("HW_ID", 4, Features::GFX8_9),
    ("HW_ID", 23, Features::GFX10),
    ("STATE_PRIV", 4, Features::GFX12),
    ("GPR_ALLOC", 5, Features::ANY),
    ("LDS_ALLOC", 6, Features::ANY),
    ("IB_STS", 7, Features::ANY),
    ("PERF_SNAPSHOT_DATA", 10, Features::GFX12),
    ("PERF_SNAPSHOT_PC_LO", 11, Features::GFX12),
    ("PERF_SNAPSHOT_PC_HI", 12, Features::GFX12),
    ("SH_MEM_BASES", 15, GFX9_TO_11),
    ("PERF_SNAPSHOT_DATA1", 15, Features::GFX12),
    ("PERF_SNAPSHOT_DATA2", 16, Features::GFX12),
    ("TBA_LO", 16, GFX9_10),
    ("TBA_HI", 17, GFX9_10),
    ("TMA_LO", 18, GFX9_10),
    ("TMA_HI", 19, GFX9_10),
    ("EXCP_FLAG_PRIV", 17, Features::GFX12),
    ("EXCP_FLAG_USER", 18, Features::GFX12),
    ("TRAP_CTRL", 19, Features::GFX12),
    ("PERF_SNAPSHOT_PC_LO", 18, Features::GFX11),
    ("PERF_SNAPSHOT_PC_HI", 19, Features::GFX11),
    ("FLAT_SCR_LO", 20, GFX10_11),
    ("FLAT_SCR_HI", 21, GFX10_11),
    ("SCRATCH_BASE_LO", 20, Features::GFX12),
    ("SCRATCH_BASE_HI", 21, Features::GFX12),
    ("XCC_ID", 20, Features::GFX940),
    ("SQ_PERF_SNAPSHOT_DATA", 21, Features::GFX940),
    ("SQ_PERF_SNAPSHOT_DATA1", 22, Features::GFX940),
    ("SQ_PERF_SNAPSHOT_PC_LO", 23, Features::GFX940),
    ("SQ_PERF_SNAPSHOT_PC_HI", 24, Features::GFX940),
    ("HW_ID1", 23, Features::GFX10_UP),
    ("HW_ID2", 24, Features::GFX10_UP),
    ("POPS_PACKER", 25, Features::GFX10),
    ("SCHED_MODE", 26, Features::GFX12),
    ("PERF_SNAPSHOT_DATA", 27, Features::GFX11),
    ("SHADER_CYCLES", 29, Features::GFX10_3.union(Features::GFX11)),
    ("SHADER_CYCLES_LO", 29, Features::GFX12),
    ("SHADER_CYCLES_HI", 30, Features::GFX12),
    ("DVGPR_ALLOC_LO", 31, Features::GFX12),
    ("DVGPR_ALLOC_HI", 32, Features::GFX12),
    ("XNACK_MASK", 22, Features::GFX10),
];

/// The registers that gfx12 also spells with `WAVE_` in front, by their first letters.
const OF_WAVE: [&str; 10] =
    ["MODE", "STAT", "GPR_", "LDS_", "EXCP_", "TRAP_", "SCRATCH_", "HW_ID", "DVGPR_", "SCHED_MODE"];

/// The names after `MSG_`, each with its number and its processors.
const MESSAGES: [(&str, u8, Features); 21] = [
    ("INTERRUPT", 1, Features::ANY),
    ("GS", 2, Features::GFX8_TO_10),
    ("HS_TESSFACTOR", 2, Features::GFX11_UP),
    ("GS_DONE", 3, Features::GFX8_TO_10),
    ("SAVEWAVE", 4, Features::GFX8_TO_10),
    ("STALL_WAVE_GEN", 5, GFX9_TO_11),
    ("HALT_WAVES", 6, GFX9_TO_11),
    ("ORDERED_PS_DONE", 7, GFX9_10),
    ("EARLY_PRIM_DEALLOC", 8, GFX9_10),
    ("GS_ALLOC_REQ", 9, Features::GFX9_UP),
    ("GET_DOORBELL", 10, GFX9_10),
    ("GET_DDID", 11, Features::GFX10),
    ("SYSMSG", 15, Features::ANY),
    ("RTN_GET_DOORBELL", 128, Features::GFX11_UP),
    ("RTN_GET_DDID", 129, Features::GFX11_UP),
    ("RTN_GET_TMA", 130, Features::GFX11_UP),
    ("RTN_GET_REALTIME", 131, Features::GFX11_UP),
    ("RTN_SAVE_WAVE", 132, Features::GFX11_UP),
    ("RTN_GET_TBA", 133, Features::GFX11_UP),
    ("RTN_GET_TBA_TO_PC", 134, Features::GFX11_UP),
    ("RTN_GET_SE_AID_ID", 135, Features::GFX12),
];

pub(super) fn read(words: &Words) -> Option<Read> {
    Some(match words.mnemonic {
        "s_getreg_b32" => get(words),
        "s_setreg_b32" | "s_setreg_imm32_b32" => set(words),
        "s_round_mode" => float_mode(words, 0),
        "s_denorm_mode" => float_mode(words, 4),
        "s_sendmsg" | "s_sendmsghalt" => message(words, words.operands)
            .map(|id| words.instruction(4, Action::Message { id, halts: words.mnemonic.ends_with("halt") })),
        "s_sendmsg_rtn_b32" => reply(words, 1),
        "s_sendmsg_rtn_b64" => reply(words, 2),
        "s_memtime" | "s_memrealtime" => clock(words),
        _ => return None,
    })
}

fn numbered(table: &[(&str, u8, Features)], name: &str, target: &Target) -> Option<u8> {
    table.iter().find(|(known, _, on)| *known == name && target.has(*on)).map(|(_, number, _)| *number)
}

fn register_id(words: &Words, text: &str) -> Parsed<u8> {
    let (Some(name), target) = (text.strip_prefix("HW_REG_"), words.target) else {
        return words.number(text, 0..=63).map(|id| id as u8);
    };
    let name = match name.strip_prefix("WAVE_") {
        Some(name) if target.has(Features::GFX12) && OF_WAVE.iter().any(|start| name.starts_with(start)) => Some(name),
        _ => Some(name).filter(|&name| name != "SCHED_MODE" && (name != "XNACK_MASK" || target.is_gfx10_1())),
    };
    name.and_then(|name| numbered(&REGISTERS, name, target)).ok_or_else(|| words.unknown_modifier(text))
}

fn field(words: &Words, text: &str) -> Parsed<HardwareField> {
    let (id, low, width) = match arguments(text, "hwreg").as_deref() {
        Some([id]) => (register_id(words, id)?, 0, 32),
        Some([id, low, width]) => (register_id(words, id)?, words.number(low, 0..=31)?, words.number(width, 1..=32)?),
        Some(_) => return Err(words.invalid("`hwreg` takes a register, or that with an offset and a width")),
        None => words.number(text, 0..=0xffff).map(|bits| (bits as u8 & 63, bits >> 6 & 31, (bits >> 11) + 1))?,
    };
    let register = match id {
        1 => HardwareRegister::Mode,
        15 if words.target.has(GFX9_TO_11) => HardwareRegister::Apertures,
        20 | 21 if words.target.has(Features::GFX10_UP) => HardwareRegister::FlatScratch(id - 20),
        _ => HardwareRegister::Other,
    };
    Ok(HardwareField { id, register, low: low as u8, width: width as u8 })
}

fn get(words: &Words) -> Read {
    let [to, from] = words.exactly()?;
    Ok(words.instruction(4, Action::GetHardware(words.scalar(to, 1)?, field(words, from)?)))
}

fn set(words: &Words) -> Read {
    let [to, from] = words.exactly()?;
    let (from, bytes) = match words.mnemonic {
        "s_setreg_b32" => (Operand::Register(words.scalar(from, 1)?), 4),
        _ => (Operand::Constant((words.number(from, i32::MIN.into()..=u32::MAX.into())? as u32).into()), 8),
    };
    let field = field(words, to)?;
    let is_writable = match field.register {
        HardwareRegister::Apertures => false,
        HardwareRegister::FlatScratch(_) => !words.target.has_architected_scratch(),
        HardwareRegister::Mode | HardwareRegister::Other => true,
    };
    let instruction = is_writable.then(|| words.instruction(bytes, Action::SetHardware(field, from)));
    instruction.ok_or_else(|| unsupported(format!("a write to `{to}`, which the hardware sets up")))
}

fn float_mode(words: &Words, low: u8) -> Read {
    words.needs(Features::GFX10_UP)?;
    Ok(words.instruction(4, Action::SetFloatMode(HardwareField::of_mode(low, 4), words.immediate()? as u8 & 15)))
}

/// The number of a message. Its operation and stream change nothing in the wave.
fn message(words: &Words, text: &str) -> Parsed<u8> {
    // From gfx11 on, the number takes the bits of the operation too.
    let most = if words.target.has(Features::GFX11_UP) { 0xff } else { 0xf };
    let arguments = arguments(text, "sendmsg");
    let Some((first, details)) = arguments.as_deref().and_then(<[_]>::split_first) else {
        return words.number(text, 0..=0xffff).map(|bits| (bits & most) as u8);
    };
    let is_operation = |text: &str| matches!(integer(text), Some(0..8));
    let is_stream = |text: &str| matches!(integer(text), Some(0..4));
    let id = match (first.strip_prefix("MSG_"), details) {
        (None, [] | ["0", "0"]) => integer(first).filter(|id| (0..=most).contains(id)).map(|id| id as u8),
        (None, [operation, stream]) if is_operation(operation) && is_stream(stream) && most == 0xf => {
            integer(first).filter(|id| (0..=most).contains(id)).map(|id| id as u8)
        }
        (None, _) => None,
        (Some(name), _) => numbered(&MESSAGES, name, words.target).filter(|_| match (name, details) {
            ("GS" | "GS_DONE", ["GS_OP_CUT" | "GS_OP_EMIT" | "GS_OP_EMIT_CUT", stream @ ..]) => {
                stream.len() <= 1 && stream.iter().all(|stream| is_stream(stream))
            }
            ("GS_DONE", ["GS_OP_NOP"]) => true,
            ("SYSMSG", ["SYSMSG_OP_ECC_ERR_INTERRUPT" | "SYSMSG_OP_REG_RD" | "SYSMSG_OP_TTRACE_PC"]) => most == 0xf,
            _ => details.is_empty() && !["GS", "GS_DONE", "SYSMSG"].contains(&name),
        }),
    };
    id.ok_or_else(|| words.unknown_modifier(text))
}

fn reply(words: &Words, count: u8) -> Read {
    words.needs(Features::GFX11_UP)?;
    let [to, text] = words.exactly()?;
    Ok(words.instruction(4, Action::Query(words.scalar(to, count)?, Query::Message(message(words, text)?))))
}

fn clock(words: &Words) -> Read {
    words.needs(Features::GFX8_TO_10)?;
    let to = words.exactly().and_then(|[to]| words.scalar(to, 2))?;
    if to.overlaps(Register::EXEC) {
        return Err(words.invalid("it cannot write EXEC"));
    }
    Ok(words.instruction(8, Action::Query(to, Query::Clock)))
}
