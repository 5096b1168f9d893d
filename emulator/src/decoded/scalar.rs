//! The scalar unit's integer instructions, each as a plain function.

use lanesmith_bits::{Lane, Word};
use lanesmith_isa::{Flag, Inputs, Instruction, Meaning, Operand, Register, Visitor, visit_meanings};
use std::sync::LazyLock;

/// Takes the sources, SCC and the form's parameter, and gives the result and SCC.
type Function = fn([u64; 3], bool, u8) -> (u64, bool);

pub(crate) struct ScalarOperation {
    pub function: Function,
    pub parameter: u8,
    pub sources: [Operand; 3],
    pub destination: Option<Register>,
    pub reads_scc: bool,
    pub writes_scc: bool,
}

fn evaluate<M: Meaning>(sources: [u64; 3], scc: bool, parameter: u8) -> (u64, bool) {
    let source = |index: usize| Lane::new(M::ROW.sources.get(index).map_or(32, |ty| ty.width()), sources[index]);
    let (flag, free) = (Lane::new(1, scc.into()), Lane::new(64, 0));
    let inputs = Inputs { sources: [source(0), source(1), source(2)], flag, free, clamp: false, parameter, mode: None };
    let outputs = M::of(inputs);
    (outputs.value.bits(), outputs.flag.low(1).bits() != 0)
}

/// Each row's function, in the order of the opcode tables.
struct Functions(Vec<Option<Function>>);

impl Visitor for Functions {
    fn visit<M: Meaning>(&mut self) {
        self.0.push(if const { M::ROW.is_scalar() && !M::ROW.involves_floats() } { Some(evaluate::<M>) } else { None });
    }
}

static FUNCTIONS: LazyLock<Functions> = LazyLock::new(|| {
    let mut functions = Functions(Vec::new());
    visit_meanings(&mut functions);
    functions
});

impl ScalarOperation {
    pub(super) fn new(instruction: &Instruction) -> Option<Self> {
        let opcode = instruction.form.opcode;
        (!instruction.reads().any(Register::is_derived)).then_some(Self {
            function: FUNCTIONS.0[opcode.meaning]?,
            parameter: instruction.form.parameter(),
            sources: [0, 1, 2].map(|index| instruction.sources.get(index).copied().unwrap_or(Operand::Constant(0))),
            destination: instruction.destination.filter(|register| !register.is_null()),
            reads_scc: opcode.row.reads == Some(Flag::Scc),
            writes_scc: instruction.writes_scc(),
        })
    }
}
