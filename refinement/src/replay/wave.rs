//! Runs the code for one wave, on the memory of a round. The shadow has the bits that the model leaves open.

use super::memory::{Cell, Initial, Region};
use crate::call::lost_in_call;
use crate::prover::hash;
use crate::text::Text;
use lanesmith_bits::Word;
use lanesmith_emulator::{Shadowed, WaveStart};
use lanesmith_ir::{Flow, Function};
use lanesmith_isa::{
    self as isa, Action, Fault, Form, LaneAccess, Mode, Next, Outputs, Register, Space, Statement, Target, WaveState,
};
use rustc_hash::FxHashMap;
use std::time::Instant;

const MAX_STEPS: usize = 100_000;
/// The address that a callable function returns to.
pub(super) const CALLER: u64 = 0x7000_0000_1000;

pub(super) struct Wave<'w> {
    function: &'w Function,
    calls_known_code: bool,
    target: Target,
    initial: &'w mut Initial,
    entry: &'w mut dyn FnMut(Register, u32) -> Shadowed,
    registers: FxHashMap<(Register, u32), Shadowed>,
    written: FxHashMap<Cell, Shadowed>,
    line: u32,
    /// The units in the last place by which each approximate instruction is off.
    pub error: i128,
}

/// An approximate instruction gives its nominal value.
pub(super) fn compute(
    form: &Form,
    sources: [Shadowed; 3],
    flag: Shadowed,
    old: Shadowed,
    target: &Target,
) -> Outputs<Shadowed> {
    let mut outputs = Shadowed::compute(form, sources, flag, old, target);
    let is_nominal = form.opcode.row.is_approximate()
        && form.assumptions().all(|assumption| assumption == isa::Assumption::NanPropagation);
    if let Some(format) = form
        .opcode
        .row
        .result
        .and_then(|ty| ty.format())
        .filter(|_| is_nominal && sources.iter().all(|word| word.undefined == 0))
    {
        let (bits, width) = (outputs.value.exact(), format.width());
        if bits.width() == width && !format.of(bits).is_nan().is_set() {
            outputs.value.undefined = 0;
        }
    }
    outputs
}

impl<'w> Wave<'w> {
    pub fn new(
        flow: &'w Flow,
        target: Target,
        initial: &'w mut Initial,
        entry: &'w mut dyn FnMut(Register, u32) -> Shadowed,
    ) -> Self {
        Self {
            function: &flow.function,
            calls_known_code: crate::call::callees(flow).any(Function::is_exact_definition),
            target,
            initial,
            entry,
            registers: FxHashMap::default(),
            written: FxHashMap::default(),
            line: 0,
            error: 0,
        }
    }

    pub fn word(&mut self, register: Register, lane: u32) -> Shadowed {
        let lane = if register.is_vector() { lane } else { 0 };
        *self.registers.entry((register, lane)).or_insert_with(|| (self.entry)(register, lane))
    }

    pub fn into_written(self) -> FxHashMap<Cell, Shadowed> {
        self.written
    }

    /// `None` if the run meets anything that is not certain or not modelled.
    pub fn run(&mut self, text: &Text, deadline: Instant) -> Option<()> {
        let (graph, mut next) = (text.graph(), 0);
        for count in 0..MAX_STEPS {
            let Some(node) = graph.nodes.get(next) else { return Some(()) };
            (self.line, next) = (node.line, next + 1);
            (!text.inline.contains_key(&node.line) && (count % 64 > 0 || Instant::now() < deadline)).then_some(())?;
            match text.statement(node.line).ok()? {
                Statement::Symbolic(symbolic) => {
                    let Statement::Alu(instruction) = &symbolic.statement else { return None };
                    let written =
                        instruction.destination.into_iter().chain(instruction.writes_scc().then_some(Register::SCC));
                    (!instruction.is_vector()).then(|| self.overwrite(written, u32::MAX))?;
                }
                statement if matches!(statement.action(), Some(Action::Call { .. })) => {
                    let (function, target) = (self.function, self.target);
                    // The code may rely on the registers that a callee of its own module leaves alone.
                    let shadow = if self.calls_known_code { u32::MAX } else { 0 };
                    lanesmith_abi::is_callable(function)
                        .then(|| self.overwrite(lost_in_call(function, &target), shadow))?;
                }
                statement => match isa::step(statement, self).ok()? {
                    Next::Branch(is_taken) if self.known(is_taken)? != 0 => {
                        let (isa::Flow::Jump(label) | isa::Flow::Branch(label)) = node.flow() else { return None };
                        next = *graph.labels.get(label.as_str())?;
                    }
                    Next::Continue | Next::Branch(_) | Next::Barrier { .. } => {}
                    Next::Jump(address) => return (self.known(address)? == CALLER).then_some(()),
                    Next::End => return Some(()),
                    Next::Trap => return None,
                },
            }
        }
        None
    }

    /// Sets registers to zero with this shadow. Of vector ones it sets the active lanes.
    fn overwrite(&mut self, registers: impl IntoIterator<Item = Register>, shadow: u32) {
        let exec = self.scalar(Register::EXEC.word(1)).concat(self.scalar(Register::EXEC)).bits();
        for word in registers.into_iter().flat_map(Register::words) {
            let lanes = (0..self.target.wave_size())
                .filter(|&lane| if word.is_vector() { exec >> lane & 1 != 0 } else { lane == 0 });
            self.registers.extend(lanes.map(|lane| ((word, lane), Shadowed::word(0, shadow))));
        }
    }

    /// The bytes of an access. There are none if the lane is off.
    fn cells(&self, access: &LaneAccess<Shadowed>) -> Result<impl Iterator<Item = Cell> + use<>, Fault> {
        let known =
            |value| self.known(value).ok_or_else(|| Fault::unsupported(self.line, "an access that is not certain"));
        let size = access.size * known(access.enabled)? as u32;
        let (address, region) = (
            if size == 0 { 0 } else { known(access.address)? },
            if access.space == Space::Shared { Region::Shared } else { Region::Global },
        );
        Ok((0..u64::from(size)).map(move |offset| (region, address.wrapping_add(offset))))
    }

    fn byte(&mut self, cell: Cell) -> Shadowed {
        match (self.written.get(&cell), self.initial.bytes.get(&cell)) {
            (Some(&byte), _) => byte,
            (_, Some(&byte)) => Shadowed::new(8, byte.into(), 0),
            _ if self.initial.is_writable(cell) || cell.1 >> 36 == WaveStart::SCRATCH >> 36 => {
                Shadowed::new(8, hash(cell), 0)
            }
            _ => Shadowed::new(8, 0, 0xff),
        }
    }
}

impl WaveState for Wave<'_> {
    lanesmith_emulator::shadow_open_values!();

    fn target(&self) -> &Target {
        &self.target
    }

    fn set_mode(&mut self, mode: Mode) {
        self.target.mode = mode;
    }

    fn line(&self) -> u32 {
        self.line
    }

    fn next_address(&mut self) -> Shadowed {
        self.constant(64, 0).hidden()
    }

    fn compute(&mut self, form: &Form, sources: [Shadowed; 3], flag: Shadowed, old: Shadowed) -> Outputs<Shadowed> {
        let mut outputs = compute(form, sources, flag, old, &self.target);
        if self.error != 0 && form.opcode.row.is_approximate() && outputs.value.undefined == 0 {
            outputs.value = outputs.value + outputs.value.of(self.error);
        }
        outputs
    }

    fn scalar(&mut self, register: Register) -> Shadowed {
        self.word(register, 0)
    }

    fn set_scalar(&mut self, register: Register, value: Shadowed) {
        self.registers.insert((register, 0), value);
    }

    fn vector(&mut self, register: Register, lane: u32) -> Shadowed {
        self.word(register, lane)
    }

    fn set_vector(&mut self, register: Register, lane: u32, value: Shadowed) {
        self.registers.insert((register, lane), value);
    }

    fn load(&mut self, access: LaneAccess<Shadowed>, words: &mut [Shadowed]) -> Result<(), Fault> {
        words.fill(Shadowed::word(0, 0));
        for (at, cell) in self.cells(&access)?.enumerate() {
            words[at / 4] = words[at / 4].with_field(8 * (at % 4) as u32, self.byte(cell));
        }
        Ok(())
    }

    fn store(&mut self, access: LaneAccess<Shadowed>, words: &[Shadowed]) -> Result<(), Fault> {
        let cells = self.cells(&access)?.enumerate();
        self.written.extend(cells.map(|(at, cell)| (cell, words[at / 4].field(8 * (at % 4) as u32, 8))));
        Ok(())
    }

    fn update(
        &mut self,
        access: LaneAccess<Shadowed>,
        operation: &dyn Fn(Shadowed) -> Shadowed,
    ) -> Result<Shadowed, Fault> {
        let mut words = [Shadowed::word(0, 0); 2];
        self.load(access, &mut words)?;
        let old = words[1].concat(words[0]).low(8 * access.size);
        let new = operation(old).zext(64);
        self.store(access, &[new.low(32), new.high(32)]).map(|()| old)
    }
}
