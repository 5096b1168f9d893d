//! Kernels whose text does not say how they are entered. They are checked under the layout that llc 22 gives them, which
//! another compiler need not share.

use crate::dispatch::{AXES, Dispatch};
use crate::{Environment, target_for};
use lanesmith_bits::{Level, Pool, Term};
use lanesmith_ir::{Convention, Function};
use lanesmith_isa::{Features, Line, Machine, Register, Target, Wave};
use std::collections::BTreeSet;

/// The hardware fills at most 16 user and 5 system registers.
const MAX_FILLED: u16 = 21;

/// Evidence that a kernel was written for another layout of its entry registers.
pub struct OtherEntry {
    pub reason: String,
    /// Whether even a proof would be about the wrong layout.
    pub is_certain: bool,
}

/// On gfx12 the group's ids lie in `ttmp9` and `ttmp7`. LLVM enables each that it reads, and says that a disabled z is
/// zero. AMD's rocjitsu emulator fills in all three whatever is enabled. So a disabled x or y has no known value.
fn disabled_group_id(function: &Function, dispatch: &Dispatch, program: &[Line]) -> Option<String> {
    [Register::GROUP_X, Register::GROUP_YZ].into_iter().enumerate().find_map(|(axis, register)| {
        let intrinsic = format!("amdgcn.workgroup.id.{}", AXES[axis]);
        // With z enabled, code may read `ttmp7` for that alone.
        let matters = axis == 0 || !dispatch.group_ids[2] || function.intrinsics().any(|name| name == intrinsic);
        let is_open = matters && !dispatch.group_ids[axis];
        let line = program.iter().filter(|_| is_open).find(|line| line.statement.reads().contains(&register))?.number;
        Some(format!(
            "line {line} reads {register}, but the group's {} is not enabled, and no source says what it then holds",
            AXES[axis]
        ))
    })
}

pub fn other_entry(
    function: &Function,
    target: &Target,
    environment: &Environment,
    program: &[Line],
) -> Option<OtherEntry> {
    let is_stated = environment.is_described() && !environment.is_disassembled();
    if function.convention != Convention::Kernel || is_stated && !target.has(Features::GFX12) {
        return None;
    }
    let (pool, target) = (Pool::new(Level::Constant), target_for(function, &environment.applied_to(function, target)));
    let (mut dispatch, mut machine) = (Dispatch::new(&pool), Machine::new(&pool, &target, Wave::any(&pool, &target)));
    dispatch.enter_kernel(function, environment, &mut machine).ok()?;
    if let Some(reason) = disabled_group_id(function, &dispatch, program).filter(|_| target.has(Features::GFX12)) {
        return Some(OtherEntry { reason, is_certain: true });
    } else if is_stated {
        return None;
    }
    let unknown = |evidence| format!("the text does not say which registers the kernel starts with, and {evidence}");
    if let Some((given, assumed)) = dispatch.miscount {
        let reason = unknown(format!("it has {given} user SGPRs, where llc 22 would set up {assumed}"));
        return Some(OtherEntry { reason, is_certain: true });
    }
    let is_wanted = |variable: &Term| {
        let name = variable.variable().map(|variable| variable.name).unwrap_or_default();
        name == "kernarg.segment.ptr"
            || function.intrinsics().any(|called| called.strip_prefix("amdgcn.") == Some(&name))
    };
    let wanted = dispatch.registers.iter().filter(|(_, content)| Term::variables(&[*content]).iter().any(is_wanted));
    let mut explained: BTreeSet<_> = wanted.map(|(register, _)| *register).collect();
    for line in program {
        // Code may set up its scratch memory whatever the IR does, but loads nothing through those registers.
        let addends = line.statement.access().into_iter().flat_map(|access| &access.addends);
        let addresses: Vec<_> = addends.filter_map(|addend| addend.register()).collect();
        let is_scratch = |word: &Register| {
            dispatch.scratch_registers.contains(word) && !addresses.iter().any(|address| address.overlaps(*word))
        };
        let mut read = line.statement.reads().into_iter().flat_map(Register::words).filter(|word| !is_scratch(word));
        if let Some(word) = read.find(|word| !word.is_vector() && word.index < MAX_FILLED && !explained.contains(word))
        {
            let reason =
                unknown(format!("line {} reads {word}, where llc 22 would put nothing that it needs", line.number));
            return Some(OtherEntry { reason, is_certain: false });
        }
        explained.extend(line.statement.writes().into_iter().flat_map(Register::words));
    }
    None
}
