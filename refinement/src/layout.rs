//! The addresses of the variables in LDS and of the `alloca`s in the frame. The code is right if it is so under any
//! layout that keeps them apart, aligned and inside their memory, so a layout is only a guess.

use itertools::Itertools;
use lanesmith_abi::Start;
use lanesmith_bits::{Term, Word};
use lanesmith_ir::{Effect, Flow, GlobalVariable, Step, StepKind};
use std::cmp::Reverse;
use std::ops::Range;

const MAX_LAYOUTS: usize = 12;

#[derive(Clone)]
pub(crate) struct Layout {
    /// For each `alloca`, its bytes of the frame, unless it is kept as values.
    pub allocas: Vec<Option<Range<u32>>>,
    /// For each of the flow's variables. One outside LDS has zero.
    pub addresses: Vec<u32>,
    /// The bytes that the kernel must be given. Dynamic LDS starts there.
    pub size: u64,
    pub has_dynamic_part: bool,
}

impl Layout {
    /// The bytes of the frame that hold all its `alloca`s.
    pub fn allocas_end(&self) -> u32 {
        self.allocas.iter().flatten().map(|bytes| bytes.end).max().unwrap_or(0)
    }
}

/// llc raises the alignment of a variable to what its widest access could need.
fn raised(variable: &GlobalVariable) -> u64 {
    variable.alignment.max(variable.size.next_power_of_two().min(16))
}

/// The private address of the frame. Without flat scratch, the stack pointer counts the bytes of all lanes.
pub(crate) fn frame_address<'p>(start: &Start<'p>) -> Option<Term<'p>> {
    let (frame, lanes) = (start.scratch.frame?, start.machine.target().wave_size());
    Some(if start.scratch.has_flat_scratch { frame } else { frame.lshr(frame.of(lanes.ilog2().into())) })
}

/// The likeliest comes first. `indexes_frame` says whether the code has a private address in a register.
pub(crate) fn layouts(flow: &Flow, indexes_frame: bool) -> Vec<Layout> {
    let all = frames(flow, indexes_frame).into_iter().cartesian_product(shared_layouts(flow));
    all.map(|(allocas, layout)| Layout { allocas, ..layout }).take(2 * MAX_LAYOUTS).collect()
}

fn frames(flow: &Flow, indexes_frame: bool) -> Vec<Vec<Option<Range<u32>>>> {
    /// The stack pointer's alignment, and the bytes that llc may keep for itself at the start of a frame.
    const STACK_ALIGNMENT: u64 = 16;
    const STARTS: [u64; 2] = [0, 4];
    /// A smaller one is seldom indexed, and is followed as values even where it has a place.
    const LEAST_ARRAY: u64 = 9;
    let steps = (flow.function.parameters.len()..flow.value_count()).map(|index| flow.step(index));
    let may_escape =
        |step: Step| matches!(step.effect, Some(Effect::Call(_))) || matches!(step.kind, StepKind::AddressSpaceCast);
    let needs_places = indexes_frame || steps.clone().any(may_escape);
    let allocas = steps
        .filter_map(|step| step.effect)
        .filter_map(
            |effect| if let &Effect::Alloca { size, alignment } = effect { Some((size, alignment)) } else { None },
        )
        .collect_vec();
    let placeable = allocas
        .iter()
        .positions(|&(size, alignment)| needs_places && alignment <= STACK_ALIGNMENT && size < 1 << 20)
        .collect_vec();
    let (arrays, small): (Vec<_>, Vec<_>) = placeable.iter().partition(|&&position| allocas[position].0 >= LEAST_ARRAY);
    let others = (1..=placeable.len()).rev().flat_map(|count| placeable.iter().permutations(count));
    let orders = Some(arrays).filter(|arrays| !arrays.is_empty() && !small.is_empty()).into_iter().chain(others);
    let orders = orders.take(MAX_LAYOUTS / 2);
    let frame = |(order, mut end): (Vec<&usize>, u64)| {
        let mut frame = vec![None; allocas.len()];
        for &position in order {
            let start = end.next_multiple_of(allocas[position].1);
            end = start + allocas[position].0;
            frame[position] = Some(start as u32..end as u32);
        }
        frame
    };
    let mut frames = orders.cartesian_product(STARTS).map(frame).collect_vec();
    frames.insert(if indexes_frame { frames.len().min(STARTS.len()) } else { 0 }, vec![None; allocas.len()]);
    frames
}

fn shared_layouts(flow: &Flow) -> Vec<Layout> {
    let shared = flow.variables.iter().enumerate().filter(|(_, variable)| variable.address_space == 3);
    let (fixed, dynamic): (Vec<_>, Vec<_>) = shared.partition(|(_, variable)| variable.size > 0);
    let sorted =
        fixed.iter().sorted_by_key(|(_, variable)| (Reverse((raised(variable), variable.size)), &variable.name));
    let layout = |(order, is_raised): (Vec<&(usize, &GlobalVariable)>, bool)| {
        let (mut addresses, mut size) = (vec![0; flow.variables.len()], 0u64);
        for (position, variable) in order {
            let start = size.next_multiple_of(if is_raised { raised(variable) } else { variable.alignment });
            (addresses[*position], size) = (start as u32, start.saturating_add(variable.size).min(u32::MAX.into()));
        }
        size = size.next_multiple_of(dynamic.iter().map(|(_, variable)| variable.alignment).max().unwrap_or(1));
        dynamic.iter().for_each(|(position, _)| addresses[*position] = size as u32);
        Layout { allocas: Vec::new(), addresses, size, has_dynamic_part: !dynamic.is_empty() }
    };
    let orders = sorted.permutations(fixed.len()).take(MAX_LAYOUTS).cartesian_product([true, false]);
    orders.map(layout).unique_by(|layout| layout.addresses.clone()).take(MAX_LAYOUTS).collect()
}
