//! A whole wave on terms.

use super::state::{LaneAccess, Next, WaveState};
use super::step::step;
use crate::{Assumption, Fault, Form, Line, Machine, Mode, Outputs, Register, Target, Wave};
use lanesmith_bits::{Pool, Role, Term, Word};
use rustc_hash::FxHashMap;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;

/// The memory of a [`SymbolicWave`]. The methods are those of [`WaveState`], with the line of the access.
pub trait WaveMemory<'p> {
    fn load(&mut self, line: u32, access: LaneAccess<Term<'p>>, words: &mut [Term<'p>]) -> Result<(), Fault>;
    fn store(&mut self, line: u32, access: LaneAccess<Term<'p>>, words: &[Term<'p>]) -> Result<(), Fault>;
    fn update(
        &mut self,
        line: u32,
        access: LaneAccess<Term<'p>>,
        operation: &dyn Fn(Term<'p>) -> Term<'p>,
    ) -> Result<Term<'p>, Fault>;
}

/// No memory at all.
impl<'p> WaveMemory<'p> for () {
    fn load(&mut self, line: u32, _: LaneAccess<Term<'p>>, _: &mut [Term<'p>]) -> Result<(), Fault> {
        Err(Fault::unsupported(line, "a load, where there is no memory"))
    }

    fn store(&mut self, line: u32, _: LaneAccess<Term<'p>>, _: &[Term<'p>]) -> Result<(), Fault> {
        Err(Fault::unsupported(line, "a store, where there is no memory"))
    }

    fn update(
        &mut self,
        line: u32,
        _: LaneAccess<Term<'p>>,
        _: &dyn Fn(Term<'p>) -> Term<'p>,
    ) -> Result<Term<'p>, Fault> {
        Err(Fault::unsupported(line, "an atomic, where there is no memory"))
    }
}

/// A term for each register and lane. A scalar register has only lane 0.
type Contents<'p> = FxHashMap<(Register, u32), Term<'p>>;

/// A term for each scalar register and for each lane of each vector register. A clone follows another path.
#[derive(Clone)]
pub struct SymbolicWave<'p, M> {
    pub memory: M,
    pool: &'p Pool,
    /// Computes the ALU instructions, and so decides what they leave open. Its registers are not used.
    alu: Machine<'p>,
    /// The results of the running instruction, since lanes with the same operands behave alike.
    computed: FxHashMap<(Form, [Term<'p>; 5]), Outputs<Term<'p>>>,
    written: Contents<'p>,
    /// The variables for the contents on entry, which all clones share.
    initial: Rc<RefCell<Contents<'p>>>,
    line: u32,
    next_address: Term<'p>,
}

impl<'p, M: WaveMemory<'p>> SymbolicWave<'p, M> {
    /// MODE holds `mode_bits`, which also give the float mode. Every other register is a variable until it is set.
    pub fn new(pool: &'p Pool, target: &Target, mode_bits: u32, memory: M) -> Self {
        let mut wave = Self {
            memory,
            pool,
            alu: Machine::new(pool, target, Wave::full(pool, target)),
            computed: FxHashMap::default(),
            written: Contents::default(),
            initial: Rc::default(),
            line: 0,
            next_address: pool.constant(64, 0),
        };
        wave.set_mode(Mode::from_register(mode_bits, target));
        wave.set_scalar(Register::MODE, pool.constant(32, mode_bits.into()));
        wave.set_scalar(Register::SCC, wave.alu.scc.zext(32));
        wave
    }

    /// Runs one line. `next_address` is the address of the instruction after it.
    pub fn run(&mut self, line: &Line, next_address: Term<'p>) -> Result<Next<Term<'p>>, Fault> {
        (self.line, self.next_address) = (line.number, next_address);
        self.computed.clear();
        step(&line.statement, self)
    }

    /// The assumptions behind the instructions that were run.
    pub fn assumptions(&self) -> BTreeSet<Assumption> {
        self.alu.assumptions()
    }

    fn content(&self, register: Register, lane: u32) -> Term<'p> {
        let name = || if register.is_vector() { format!("{register} in lane {lane}") } else { register.to_string() };
        let declare = || self.pool.variable(name(), 32, Role::UndefinedContents);
        let initial = || *self.initial.borrow_mut().entry((register, lane)).or_insert_with(declare);
        self.written.get(&(register, lane)).copied().unwrap_or_else(initial)
    }
}

impl<'p, M: WaveMemory<'p>> WaveState for SymbolicWave<'p, M> {
    type Word = Term<'p>;

    fn target(&self) -> &Target {
        self.alu.target()
    }

    fn set_mode(&mut self, mode: Mode) {
        let mut target = *self.target();
        target.mode = mode;
        self.alu.retarget(&target);
    }

    fn line(&self) -> u32 {
        self.line
    }

    fn next_address(&mut self) -> Term<'p> {
        self.next_address
    }

    fn constant(&self, width: u32, bits: u64) -> Term<'p> {
        self.pool.constant(width, bits.into())
    }

    fn known(&self, value: Term<'p>) -> Option<u64> {
        value.value().map(|value| value.bits() as u64)
    }

    fn unconstrained(&mut self, nominal: Term<'p>) -> Term<'p> {
        self.pool.variable(format!("what is left open on line {}", self.line), nominal.width(), Role::Unconstrained)
    }

    fn compute(&mut self, form: &Form, [a, b, c]: [Term<'p>; 3], flag: Term<'p>, old: Term<'p>) -> Outputs<Term<'p>> {
        let compute = || self.alu.compute_on_line(self.line, form, [a, b, c], flag, old);
        *self.computed.entry((*form, [a, b, c, flag, old])).or_insert_with(compute)
    }

    fn scalar(&mut self, register: Register) -> Term<'p> {
        self.content(register, 0)
    }

    fn set_scalar(&mut self, register: Register, value: Term<'p>) {
        self.written.insert((register, 0), value);
    }

    fn vector(&mut self, register: Register, lane: u32) -> Term<'p> {
        self.content(register, lane)
    }

    fn set_vector(&mut self, register: Register, lane: u32, value: Term<'p>) {
        self.written.insert((register, lane), value);
    }

    fn load(&mut self, access: LaneAccess<Term<'p>>, words: &mut [Term<'p>]) -> Result<(), Fault> {
        self.memory.load(self.line, access, words)
    }

    fn store(&mut self, access: LaneAccess<Term<'p>>, words: &[Term<'p>]) -> Result<(), Fault> {
        self.memory.store(self.line, access, words)
    }

    fn update(
        &mut self,
        access: LaneAccess<Term<'p>>,
        operation: &dyn Fn(Term<'p>) -> Term<'p>,
    ) -> Result<Term<'p>, Fault> {
        self.memory.update(self.line, access, operation)
    }
}
