//! The addresses of a kernel's variables in LDS. The code is right if it is so under any layout that keeps them apart,
//! aligned and inside the kernel's LDS, so a layout is only a guess.

use itertools::Itertools;
use lanesmith_ir::{Flow, GlobalVariable};
use std::cmp::Reverse;

const MAX_LAYOUTS: usize = 12;

pub(crate) struct Layout {
    /// For each of the flow's variables. One outside LDS has zero.
    pub addresses: Vec<u32>,
    /// The bytes that the kernel must be given. Dynamic LDS starts there.
    pub size: u64,
    pub has_dynamic_part: bool,
}

/// llc raises the alignment of a variable to what its widest access could need.
fn raised(variable: &GlobalVariable) -> u64 {
    variable.alignment.max(variable.size.next_power_of_two().min(16))
}

/// The likeliest comes first.
pub(crate) fn layouts(flow: &Flow) -> Vec<Layout> {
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
        Layout { addresses, size, has_dynamic_part: !dynamic.is_empty() }
    };
    let orders = sorted.permutations(fixed.len()).take(MAX_LAYOUTS).cartesian_product([true, false]);
    orders.map(layout).unique_by(|layout| layout.addresses.clone()).take(MAX_LAYOUTS).collect()
}
