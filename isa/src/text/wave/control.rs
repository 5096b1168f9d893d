//! Reads branches, calls, barriers, the forms that save EXEC, and the instructions without a result.

use super::words::{Read, Words, literal_bytes};
use crate::text::error::{Parsed, unsupported};
use crate::text::operands::{integer, register};
use crate::text::symbol::leading_name;
use crate::{Action, Callee, Condition, Features, Flow, Idle, MaskLogic, Register, SaveExec, Ty, WaveInstruction};

const GFX9_TO_11: Features = Features::GFX9_UP.difference(Features::GFX12);

/// Each name of an operation on EXEC, with the processors that take it.
const MASK_LOGIC: [(&str, MaskLogic, Features); 14] = [
    ("and", MaskLogic::And, Features::ANY),
    ("or", MaskLogic::Or, Features::ANY),
    ("xor", MaskLogic::Xor, Features::ANY),
    ("nand", MaskLogic::Nand, Features::ANY),
    ("nor", MaskLogic::Nor, Features::ANY),
    ("xnor", MaskLogic::Xnor, Features::ANY),
    ("andn1", MaskLogic::AndNotSource, Features::GFX9_UP),
    ("orn1", MaskLogic::OrNotSource, Features::GFX9_UP),
    ("andn2", MaskLogic::AndNotExec, Features::ANY),
    ("orn2", MaskLogic::OrNotExec, Features::ANY),
    ("and_not0", MaskLogic::AndNotSource, Features::GFX11_UP),
    ("or_not0", MaskLogic::OrNotSource, Features::GFX11_UP),
    ("and_not1", MaskLogic::AndNotExec, Features::GFX11_UP),
    ("or_not1", MaskLogic::OrNotExec, Features::GFX11_UP),
];

/// The instructions without a result, each with its processors and whether it takes an immediate.
const IDLE: [(&str, Idle, Features, bool); 12] = [
    ("v_nop", Idle::VectorNop, Features::ANY, false),
    ("v_pipeflush", Idle::VectorControl, Features::GFX10_UP, false),
    ("v_clrexcp", Idle::VectorControl, Features::GFX8_TO_10, false),
    ("s_sleep", Idle::Sleep(None), Features::ANY, true),
    ("s_wakeup", Idle::Wakeup, Features::ANY, false),
    ("s_wait_idle", Idle::WaitForAll, Features::GFX10_UP, false),
    ("s_icache_inv", Idle::InvalidateCode, Features::ANY, false),
    ("s_incperflevel", Idle::Trace(None), Features::ANY, true),
    ("s_decperflevel", Idle::Trace(None), Features::ANY, true),
    ("s_ttracedata", Idle::Trace(Some(Register::M0)), Features::ANY, false),
    ("s_ttracedata_imm", Idle::Trace(None), Features::GFX10_UP, true),
    ("s_version", Idle::Trace(None), Features::GFX10_UP, true),
];

pub(super) fn read(words: &Words) -> Option<Read> {
    let plain =
        |on: Features, action: Parsed<Action>| words.needs(on).and(action).map(|action| words.instruction(4, action));
    let bare = |on: Features, action: Action| plain(on, words.exactly().map(|[]| action));
    let pair = || words.exactly().and_then(|[pair]| words.scalar(pair, 2));
    let going = |flow: Flow| move |wave| WaveInstruction { flow, ..wave };
    Some(match words.mnemonic {
        "s_branch" => branch(words, Condition::Always),
        "s_getpc_b64" => plain(Features::ANY, pair().map(Action::GetAddress)),
        "s_setpc_b64" => plain(Features::ANY, pair().map(Action::Jump)).map(going(Flow::Indirect)),
        "s_swappc_b64" => plain(Features::ANY, call_to_address(words)).map(going(Flow::Call)),
        "s_call_b64" => plain(Features::GFX9_UP, call_to_label(words)).map(going(Flow::Call)),
        "s_endpgm_saved" => bare(Features::ANY, Action::End).map(going(Flow::Stop)),
        "s_endpgm_ordered_ps_done" => bare(GFX9_TO_11, Action::End).map(going(Flow::Stop)),
        "s_trap" => plain(Features::ANY, words.immediate().map(Action::Trap)),
        "s_sethalt" => plain(Features::ANY, words.immediate().map(|bits| Action::Halt(bits & 1 != 0))),
        "s_barrier" => bare(Features::GFX8_TO_11, Action::Barrier { signals: true, waits: true, sets_scc: false }),
        "s_barrier_signal" | "s_barrier_signal_isfirst" | "s_barrier_wait" => {
            plain(Features::GFX12, half_barrier(words))
        }
        "s_wait_event" => plain(Features::GFX11_UP, Ok(Action::Idle(Idle::WaitForEvent))),
        "s_sleep_var" => sleep_by_operand(words),
        name => match name.strip_prefix("s_cbranch_") {
            Some(test) => condition(words, test)?.and_then(|condition| branch(words, condition)),
            None => save_exec(words).or_else(|| idle(words))?,
        },
    })
}

fn condition(words: &Words, test: &str) -> Option<Parsed<Condition>> {
    let [vcc, exec] = [Register::VCC, Register::EXEC].map(|mask| mask.spanning(words.target.mask_registers()));
    Some(Ok(match test {
        "scc0" => Condition::Zero(Register::SCC),
        "scc1" => Condition::NonZero(Register::SCC),
        "vccz" => Condition::Zero(vcc),
        "vccnz" => Condition::NonZero(vcc),
        "execz" => Condition::Zero(exec),
        "execnz" => Condition::NonZero(exec),
        "cdbgsys" | "cdbguser" | "cdbgsys_or_user" | "cdbgsys_and_user" => {
            return Some(words.needs(Features::GFX8_TO_11).map(|()| Condition::Debugged));
        }
        _ => return None,
    }))
}

fn label(words: &Words, text: &str) -> Parsed<String> {
    let (label, rest) = leading_name(text);
    match integer(text) {
        Some(_) => words.number(text, -0x8000..=0xffff).map(|_| label),
        None if label.is_empty() || !rest.is_empty() || register(text).is_some() => {
            Err(words.invalid("expected a label"))
        }
        None => Ok(label),
    }
}

fn branch(words: &Words, condition: Condition) -> Read {
    let label = label(words, words.operands)?;
    let flow = if condition == Condition::Always { Flow::Jump(label) } else { Flow::Branch(label) };
    Ok(WaveInstruction { flow, ..words.instruction(4, Action::Branch(condition)) })
}

fn call_to_address(words: &Words) -> Parsed<Action> {
    let [link, address] = words.exactly()?;
    let address =
        words.scalar_source(address, Ty::U64)?.register().ok_or_else(|| unsupported("a call to a constant"))?;
    Ok(Action::Call { link: words.scalar(link, 2)?, callee: Callee::Address(address) })
}

fn call_to_label(words: &Words) -> Parsed<Action> {
    let (link, target) = words.operands.split_once(',').ok_or_else(|| words.invalid("expected a label"))?;
    Ok(Action::Call { link: words.scalar(link.trim(), 2)?, callee: Callee::Label(label(words, target.trim())?) })
}

/// The work-group's barrier has the number -1.
fn half_barrier(words: &Words) -> Parsed<Action> {
    let waits = words.mnemonic == "s_barrier_wait";
    match integer(words.operands) {
        Some(number) if number == -1 || number == 0xffff && waits => {
            Ok(Action::Barrier { signals: !waits, waits, sets_scc: words.mnemonic.ends_with("isfirst") })
        }
        _ => Err(unsupported("a barrier other than the work-group's")),
    }
}

fn sleep_by_operand(words: &Words) -> Read {
    words.needs(Features::GFX12)?;
    let time = words.exactly().and_then(|[time]| words.scalar_source(time, Ty::I32))?;
    Ok(words.instruction(4 + literal_bytes(time, Ty::I32), Action::Idle(Idle::Sleep(time.register()))))
}

fn save_exec(words: &Words) -> Option<Read> {
    let (name, ty) = match words.mnemonic.strip_prefix("s_")?.rsplit_once("exec_")? {
        (name, "b32") => (name, Ty::I32),
        (name, "b64") => (name, Ty::U64),
        _ => return None,
    };
    let (name, kind) = name.rsplit_once('_')?;
    let (_, logic, on) = MASK_LOGIC.into_iter().find(|(known, ..)| *known == name)?;
    let (saves_new, on) = match (kind, logic) {
        ("save", _) => (false, on),
        ("wr", MaskLogic::AndNotSource | MaskLogic::AndNotExec) => (true, on & Features::GFX9_UP),
        _ => return None,
    };
    let read = || {
        words.needs(if ty == Ty::I32 { on & Features::GFX10_UP } else { on })?;
        let [to, from] = words.exactly()?;
        let (to, from) = (words.scalar(to, ty.registers())?, words.scalar_source(from, ty)?);
        let save = SaveExec { to, from, exec: Register::EXEC.spanning(ty.registers()), logic, saves_new };
        Ok(words.instruction(4 + literal_bytes(from, ty), Action::SaveExec(save)))
    };
    Some(read())
}

fn idle(words: &Words) -> Option<Read> {
    let (name, bytes) = match words.mnemonic.rsplit_once('_') {
        Some((name, "e32")) if name.starts_with("v_") => (name, 4),
        Some((name, "e64")) if name.starts_with("v_") => (name, 8),
        _ => (words.mnemonic, 4),
    };
    let (_, idle, on, has_immediate) = IDLE.into_iter().find(|(known, ..)| *known == name)?;
    let operands = if has_immediate { words.immediate().map(drop) } else { words.exactly().map(|[]| ()) };
    Some(words.needs(on).and(operands).map(|()| words.instruction(bytes, Action::Idle(idle))))
}
