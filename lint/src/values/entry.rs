//! The registers that a function starts with. The sources are "Initial Kernel Execution State" and "Non-Kernel
//! Functions" in LLVM's AMDGPUUsage.

use super::registers::{Mark, Registers, Value};
use crate::subject::Subject;
use lanesmith_asm::{Field, Start};
use lanesmith_isa::{Features, Register, Statement, Unit};
use rustc_hash::FxHashSet;

const SYSTEM_REGISTERS: [Field; 5] = [
    Field::WorkgroupIdX,
    Field::WorkgroupIdY,
    Field::WorkgroupIdZ,
    Field::WorkgroupInfo,
    Field::PrivateSegmentWavefrontOffset,
];
/// The arguments of a function end here. The scalar ones include the return address and the stack's pointers.
const ARGUMENTS: [u16; 2] = [32, 35];

/// The facts of a function that the analysis of its values needs at each instruction.
pub(crate) struct Setting<'a> {
    pub subject: &'a Subject<'a>,
    /// The lines whose literal only the linker knows.
    pub linked: FxHashSet<u32>,
    /// Whether an address needs its known bits.
    pub needs_bounds: bool,
    pub may_call_outside: bool,
    /// The unwritten registers that are reported already, and so count as written.
    mended: Vec<Register>,
}

impl<'a> Setting<'a> {
    pub fn new(subject: &'a Subject<'a>, may_call_outside: bool, mended: Vec<Register>) -> Self {
        let graph = &subject.graph;
        let mut accesses = graph.nodes.iter().filter_map(|node| node.statement().and_then(Statement::access));
        let needs_bounds = accesses.any(|access| matches!(access.unit, Unit::Shared | Unit::Scratch))
            || subject.field(Field::PrivateSegmentFixedSize) > 0;
        let linked = graph.symbols.iter().map(|&(node, _)| graph.nodes[node].line).collect();
        Self { subject, linked, needs_bounds, may_call_outside, mended }
    }

    pub(super) fn registers_on_entry(&self) -> Registers {
        let (subject, target) = (self.subject, &self.subject.target);
        let (mut registers, is_kernel) = (Registers::filled(Value::ANY), subject.descriptor.is_some());
        registers.set(Register::SHARED_BASE.word(1), Value { mark: Mark::Aperture, ..Value::ANY });
        let is_packed = target.has(Features::GFX90A | Features::GFX11_UP);
        let axes = 1 + subject.field(Field::WorkitemId).min(2) as u16;
        let [vectors, scalars] = match subject.start {
            Start::Kernel if is_kernel => {
                let system: u32 = SYSTEM_REGISTERS.iter().map(|&field| subject.field(field)).sum();
                [if is_packed { 1 } else { axes }, (subject.field(Field::UserSgprCount) + system) as u16]
            }
            Start::Called { is_bound: true } if subject.returns => ARGUMENTS,
            _ => return registers,
        };
        let general = (vectors..Register::MAX_INDEX)
            .map(Register::vector)
            .chain((scalars..Register::VCC.index).map(Register::scalar));
        let has_scratch_base = !is_kernel || target.has_architected_scratch();
        let special = [Register::VCC.spanning(2), Register::M0, Register::SCC].into_iter();
        for register in general.chain(special).chain((!has_scratch_base).then_some(Register::FLAT_SCRATCH.spanning(2)))
        {
            registers.fill(register, Value::UNWRITTEN);
        }
        self.mended.iter().for_each(|&word| registers.set(word, Value::ANY));
        if is_kernel && (!is_packed || axes == 1) {
            let id = Value { unknown: subject.largest_group().next_power_of_two() - 1, ..Value::ANY };
            registers.fill(Register::vector(0).spanning(vectors as u8), id);
        }
        if if is_kernel { subject.field(Field::PrivateSegmentBuffer) != 0 } else { target.has_scratch_descriptor() } {
            registers.set(Register::scalar(3), Value { mark: Mark::ScratchDescriptor, ..Value::ANY });
        }
        registers
    }
}
