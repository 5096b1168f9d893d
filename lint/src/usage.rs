//! The highest registers that a function and its callees name.

use lanesmith_asm::{AssemblyFile, MachineFunction};
use lanesmith_isa::{Action, Callee, Flow, Item, Register};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// The kinds of register that a descriptor grants apart.
#[derive(Clone, Copy)]
pub(crate) enum Bank {
    Vector,
    Accumulator,
    Scalar,
    Vcc,
    FlatScratch,
}

/// A register and the first line that names it.
pub(crate) type Use = (Register, u32);

#[derive(Clone, Default)]
pub(crate) struct Usage {
    highest: [Option<Use>; 5],
    /// The functions of the file that call this one.
    pub callers: Vec<usize>,
    /// Whether it names a symbol that is no function of the file, or calls without naming any.
    pub may_call_outside: bool,
}

impl Usage {
    pub fn highest(&self, bank: Bank) -> Option<Use> {
        self.highest[bank as usize]
    }

    fn raise(&mut self, bank: usize, (register, line): Use) -> bool {
        let is_higher = self.highest[bank].is_none_or(|(known, _)| known.index < register.index);
        if is_higher {
            self.highest[bank] = Some((register, line));
        }
        is_higher
    }

    /// The usage of the function alone, and its callees. Each function whose address it takes counts as one.
    fn of(file: &AssemblyFile, function: &MachineFunction, names: &FxHashMap<&str, usize>) -> (Self, Vec<usize>) {
        let (mut usage, mut symbols, mut calls) = (Self::default(), Vec::new(), false);
        for (line, number) in file.lines(function).iter().zip(function.lines.start as u32 + 1..) {
            let registers = match &line.item {
                Item::Statement(statement) => {
                    symbols.extend(statement.symbolic().into_iter().flat_map(|symbolic| symbolic.operand.symbols()));
                    if let Some(Action::Call { callee: Callee::Label(label), .. }) = statement.action() {
                        symbols.push(label);
                    }
                    [statement.reads(), statement.writes()]
                }
                Item::Opaque(opaque, _) if opaque.is_exact() => {
                    [opaque.reads.registers.clone(), opaque.writes.registers.clone()]
                }
                _ => continue,
            };
            calls |= matches!(line.flow(), Flow::Call | Flow::Indirect);
            for register in registers.into_iter().flatten() {
                let bank = match register {
                    _ if register.is_accumulator() => Bank::Accumulator,
                    _ if register.is_vector() => Bank::Vector,
                    _ if register.index < function.target.scalar_registers() => Bank::Scalar,
                    _ if register.overlaps(Register::VCC.spanning(2)) => Bank::Vcc,
                    _ if register.overlaps(Register::FLAT_SCRATCH.spanning(2)) => Bank::FlatScratch,
                    _ => continue,
                };
                usage.raise(bank as usize, (register.word(register.count - 1), number));
            }
        }
        let callee = |symbol: &&str| names.get(symbol.trim_end_matches("$local")).copied();
        let callees: Vec<_> = symbols.iter().filter(|_| calls).filter_map(callee).collect();
        usage.may_call_outside = callees.is_empty() || callees.len() < symbols.len();
        (usage, callees)
    }

    /// For each function of the file, with its callees.
    pub fn of_file(file: &AssemblyFile) -> Vec<Self> {
        let functions = file.functions.iter().enumerate();
        let names = functions.filter(|(_, function)| function.launch.descriptor.is_none());
        let names = names.filter_map(|(index, function)| Some((function.name.as_deref()?, index))).collect();
        let (mut usages, callees): (Vec<_>, Vec<_>) =
            file.functions.par_iter().map(|function| Self::of(file, function, &names)).unzip();
        for (caller, mut callees) in callees.into_iter().enumerate() {
            callees.sort_unstable();
            callees.dedup();
            callees.into_iter().for_each(|callee| usages[callee].callers.push(caller));
        }
        let mut changed: Vec<_> = (0..usages.len()).collect();
        while let Some(callee) = changed.pop() {
            let Self { highest, callers, .. } = usages[callee].clone();
            for caller in callers {
                let uses = highest.into_iter().enumerate().filter_map(|(bank, used)| Some((bank, used?)));
                if uses.filter(|&(bank, used)| usages[caller].raise(bank, used)).count() > 0 {
                    changed.push(caller);
                }
            }
        }
        usages
    }
}
