//! Runs straight-line ALU code on terms, for a wave whose lanes are all active and start alike.

use crate::Setting;
use lanesmith_bits::{Level, Pool, Role, Sampler, Term, Word};
use lanesmith_isa::{Fault, Features, Instruction, Line, Machine, Register, Target, Wave};
use std::collections::BTreeSet;

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("{processor} does not have {register}")]
    NoSuchRegister { processor: &'static str, register: Register },
    #[error(transparent)]
    Fault(#[from] Fault),
}

/// The final content of a register in lane 0.
pub struct Reading {
    pub name: String,
    /// The value if all unconstrained behaviour gives zeros.
    pub value: u128,
    /// The bits that other unconstrained behaviour was seen to change.
    pub unconstrained: u128,
}

impl Reading {
    fn of(name: String, content: Term) -> Self {
        const CHOICES: usize = 64;
        let value = Term::evaluate(&[content], |_| 0)[0].bits();
        let is_unconstrained = |variable: &Term| variable.has_role(Role::Unconstrained);
        let tries = if Term::variables(&[content]).iter().any(is_unconstrained) { CHOICES } else { 0 };
        let mut sampler = Sampler::new(0);
        let mut choose =
            |variable: Term| if is_unconstrained(&variable) { sampler.uniform(variable.width()) } else { 0 };
        let unconstrained =
            (0..tries).fold(0, |bits, _| bits | (value ^ Term::evaluate(&[content], &mut choose)[0].bits()));
        Self { name, value, unconstrained }
    }
}

/// Registers without a setting start as zero. The code runs in IEEE mode, as a kernel does.
pub fn run(program: &[Line], target: &Target, settings: &[Setting]) -> Result<Vec<Reading>, RunError> {
    let (pool, mut target) = (Pool::new(Level::Folded), *target);
    // gfx12 has no IEEE bit.
    target.mode.ieee = !target.has(Features::GFX12);
    let mut machine = initial_machine(&pool, &target, settings)?;
    machine.run(program)?;
    Ok(readings(&mut machine, program, settings))
}

fn initial_machine<'p>(pool: &'p Pool, target: &Target, settings: &[Setting]) -> Result<Machine<'p>, RunError> {
    let mut wave = Wave::full(pool, target);
    // The lane number is a variable, later set to zero, which shows the machine which values differ between lanes.
    wave.lane = pool.lane_variable("lane", target.wave_size().ilog2(), Role::UndefinedContents).zext(6);
    let mut machine = Machine::new(pool, target, wave);
    for register in (0..256).map(Register::vector).chain((0..Register::EXEC.index).map(Register::scalar)) {
        machine.set(register, pool.constant(32, 0));
    }
    machine.scc = pool.truth(false);
    for setting in settings {
        match *setting {
            Setting::Scc(set) => machine.scc = pool.truth(set),
            Setting::Register(register, bits) => {
                let missing = target.scalar_registers()..Register::VCC.index;
                if register.words().any(|word| !word.is_vector() && missing.contains(&word.index)) {
                    return Err(RunError::NoSuchRegister { processor: target.name(), register });
                }
                register
                    .words()
                    .zip(0..)
                    .for_each(|(word, at)| machine.set(word, pool.constant(32, bits >> (32 * at))));
            }
        }
    }
    Ok(machine)
}

fn readings(machine: &mut Machine, program: &[Line], settings: &[Setting]) -> Vec<Reading> {
    let reached = program.iter().take_while(|line| !line.statement.is_exit());
    let writes_scc = reached.flat_map(|line| line.statement.instructions()).any(Instruction::writes_scc);
    let written =
        machine.written().into_iter().map(|(register, _)| register).chain(writes_scc.then_some(Register::SCC));
    let shown = shown_registers(written.collect(), settings).into_iter();
    let mut content = |register| if register == Register::SCC { machine.scc } else { machine.read(register) };
    shown.map(|register| Reading::of(name_of(register), content(register))).collect()
}

pub(crate) fn name_of(register: Register) -> String {
    match register {
        Register::SCC => "scc".into(),
        Register::MODE => "mode".into(),
        _ => register.to_string(),
    }
}

/// Each register that was set or written. VCC is one register if both its halves were, and so is EXEC.
pub(crate) fn shown_registers(mut shown: BTreeSet<Register>, settings: &[Setting]) -> BTreeSet<Register> {
    shown.extend(settings.iter().flat_map(|setting| setting.as_register().0.words()));
    for pair in [Register::VCC, Register::EXEC].map(|first| first.spanning(2)) {
        if pair.words().all(|word| shown.contains(&word)) {
            shown.retain(|word| !word.overlaps(pair));
            shown.insert(pair);
        }
    }
    shown
}
