//! Each rule's instructions as a machine function with physical registers, after the IR that it computes.

use crate::export::code::ExampleCode;
use crate::export::example::Example;
use crate::export::spelling::{Slot, spelling};
use crate::export::{Export, ExportError, ExportStatus, Exporter, flags, omissions, prove, symbols};
use itertools::Itertools;
use lanesmith_abi::Contract;
use lanesmith_bits::{Level, Pool};
use lanesmith_ir::program::Attribute;
use lanesmith_isa::{Encoding, Flag, Instruction, Line, Operand, Part, Register, Statement, Target, Traits, Ty};
use lanesmith_patterns::Rule;
use rayon::prelude::*;

/// The passes that are left add the waits and the hazard padding.
const START: &str = "-start-before=si-insert-waitcnts";

fn register(register: Register) -> String {
    match register.to_string() {
        _ if register.is_null() => format!("$sgpr_null{}", if register.count == 2 { "64" } else { "" }),
        name if name.contains(['c', 'm']) => format!("${name}"),
        _ => format!(
            "${}",
            register
                .words()
                .map(|word| format!("{}gpr{}", if word.is_vector() { 'v' } else { 's' }, word.index))
                .join("_")
        ),
    }
}

/// `is_live` says whether a register holds a value that matters.
pub fn instruction(
    given: &Instruction,
    target: &Target,
    is_live: impl Fn(Register) -> bool,
) -> Result<String, ExportError> {
    // Patterns select the long encoding, so that is the one to put to the test.
    let long = Instruction { encoding: Encoding::Long, ..given.clone() };
    let chosen = if given.encoding == Encoding::Short && long.check(target).is_ok() { &long } else { given };
    let (form, row, spelling) =
        (&chosen.form, &chosen.form.opcode.row, spelling(&chosen.form, chosen.encoding, target)?);
    let named = |physical: Register, ty: Ty, part: Part| match spelling.names_halves
        && ty.width() == 16
        && physical.is_vector()
    {
        true => format!("{}_{}16", register(physical), if part == Part::Half(1) { "hi" } else { "lo" }),
        false => register(physical),
    };
    let read =
        |physical: Register, name: String| if physical.words().any(&is_live) { name } else { format!("undef {name}") };
    let operand = |operand: Operand, ty: Ty, part: Part| match operand {
        Operand::Register(physical) if spelling.names_halves && !physical.is_vector() && part == Part::Half(1) => {
            Err(ExportError::ScalarHighHalf)
        }
        Operand::Register(physical) => Ok(read(physical, named(physical, ty, part))),
        Operand::Constant(bits) if ty.width() == 64 => Ok((bits as i64).to_string()),
        Operand::Constant(bits) => Ok((bits as i32).to_string()),
    };
    let source_type = |index: usize| if spelling.reads_half(row, index) { Ty::I16 } else { row.sources[index] };
    // LLVM spells each inline constant of a mixed-precision opcode as an f16.
    let source = |index: usize| match chosen.sources[index] {
        Operand::Constant(bits) if row.is(Traits::MIXED) && form.sources[index].part == Part::Whole => {
            let mut pairs = Ty::F32.inline_constants().zip(Ty::F16.inline_constants());
            Operand::Constant(pairs.find(|&(single, _)| single == bits).map_or(bits, |(_, half)| half))
        }
        other => other,
    };
    let slot = |slot: &Slot| match *slot {
        Slot::Source(index) => operand(source(index), source_type(index), form.sources[index].part),
        Slot::Mask => operand(chosen.mask_in.unwrap_or(Operand::Constant(0)), Ty::I32, Part::Whole),
        Slot::Old => operand(chosen.destination.map_or(Operand::Constant(0), Operand::Register), Ty::I32, Part::Whole),
        Slot::Field(_, value) => Ok(value.to_string()),
    };
    let mut operands: Vec<_> = spelling.slots.iter().map(slot).try_collect()?;
    let names_mask = chosen.encoding == Encoding::Long || chosen.encoding == Encoding::Sdwa && row.result.is_none();
    let results = chosen.destination.zip(row.result).map(|(result, ty)| named(result, ty, form.destination.part));
    let results = results.into_iter().chain(chosen.mask_out.filter(|_| names_mask).map(register)).join(", ");
    let has_floats = row.sources.iter().chain(&row.result).any(|ty| ty.format().is_some());
    let implicit = [
        (row.writes == Some(Flag::Scc), "implicit-def $scc"),
        (chosen.mask_out.is_some() && (!names_mask || chosen.encoding == Encoding::Sdwa), "implicit-def $vcc"),
        (row.reads == Some(Flag::Scc), "implicit $scc"),
        (chosen.mask_in.is_some() && !spelling.slots.contains(&Slot::Mask), "implicit $vcc"),
        (has_floats || row.is(Traits::DOT_PRODUCT), "implicit $mode"),
        (chosen.is_vector(), "implicit $exec"),
    ];
    operands.extend(implicit.iter().filter(|(is_present, _)| *is_present).map(|(_, text)| (*text).to_owned()));
    let keeps = form.keeps_destination() && !spelling.names_halves && !spelling.slots.contains(&Slot::Old)
        || row.is(Traits::TIED) && row.reads == Some(Flag::Scc);
    if let Some(old) = chosen.destination.filter(|_| keeps) {
        operands.push(format!(
            "implicit {}{}",
            read(old, register(old)),
            if chosen.encoding == Encoding::Sdwa { "(tied-def 0)" } else { "" }
        ));
    }
    Ok(format!("{results}{}{} {}", if results.is_empty() { "" } else { " = " }, spelling.name, operands.join(", ")))
}

pub fn machine_function(name: &str, live: &[Register], lines: &[String]) -> String {
    let live = if live.is_empty() {
        String::new()
    } else {
        format!("    liveins: {}\n", live.iter().copied().map(register).join(", "))
    };
    let lines: String = lines.iter().map(|line| format!("    {line}\n")).collect();
    format!("---\nname: {name}\nselected: true\ntracksRegLiveness: true\nbody: |\n  bb.0:\n{live}{lines}...\n")
}

fn body(example: &Example, code: &ExampleCode) -> Result<String, ExportError> {
    let pool = Pool::new(Level::Constant);
    let contract = Contract::new(&pool, &code.function, &example.target)?;
    let (inputs, mut lines): (Vec<_>, _) = (contract.inputs.iter().map(|(input, _)| *input).collect(), Vec::new());
    let (mut live, mut written) = (inputs.clone(), Vec::new());
    for line in &code.program {
        let mut all: Vec<_> = line.statement.instructions().iter().collect();
        match &line.statement {
            // The halves of a pair both read before either writes.
            Statement::Dual(pair)
                if pair[0].writes().any(|written| pair[1].reads().any(|read| read.overlaps(written))) =>
            {
                all.reverse()
            }
            Statement::Swap([a, b], None) => {
                let [a, b] = [*a, *b].map(register);
                lines.push(format!("{a}, {b} = V_SWAP_B32 {b}, {a}, implicit $exec"));
                written.push(line.statement.clone());
            }
            Statement::Swap(..) | Statement::Transfer(_) => {
                return Err(ExportError::NotOnlyAlu);
            }
            _ => {}
        }
        for half in all {
            lines.push(instruction(half, &example.target, |word| {
                live.contains(&word) || word.overlaps(Register::EXEC.spanning(2))
            })?);
            live.extend(half.writes().flat_map(Register::words));
            written.push(Statement::Alu(half.clone()));
        }
    }
    prove(&code.function, &example.target, &Line::numbered(written), false)?;
    // llc's analysis of live variables ends a pair too early if one of its words is read later, so pairs last to the end.
    let all = code
        .program
        .iter()
        .flat_map(|line| line.statement.instructions())
        .flat_map(|half| half.reads().chain(half.writes()));
    let pairs = all.filter(|pair| {
        pair.count > 1 && !pair.overlaps(Register::VCC.spanning(2)) && pair.words().all(|word| live.contains(&word))
    });
    let results = contract.results.iter().map(|result| result.register).chain(pairs).unique();
    let results = results.map(|result| format!("implicit {}", register(result))).join(", ");
    lines.push(format!(
        "{} {results}",
        if example.is_scalar { "SI_RETURN_TO_EPILOG" } else { "S_SETPC_B64_return undef $sgpr30_sgpr31," }
    ));
    Ok(machine_function(&example.symbol, &inputs, &lines))
}

impl Exporter<'_> {
    /// If the exporter has no target, each function names its processor in its attributes.
    pub fn mir(&self, rules: &[&Rule]) -> Export {
        let (symbols, targets) = (symbols(rules), self.targets());
        let one = |(rule, symbol): (&&Rule, &String)| {
            let example = self.example(rule, symbol, &targets)?;
            let (target, body) = (example.target, body(&example, &ExampleCode::new(&example, self.backend)?)?);
            let (mut procedure, features) = (example.procedure(), target.attributes());
            procedure.attributes.push(Attribute::pair("target-cpu", target.name()));
            procedure.attributes.extend((!features.is_empty()).then(|| Attribute::pair("target-features", &features)));
            let ir = procedure.to_string();
            Ok((ir.lines().map(|line| format!("  {line}\n")).collect::<String>() + "\n", body))
        };
        let parts: Vec<Result<_, ExportError>> = rules.par_iter().zip(&symbols).map(one).collect();
        let statuses: Vec<_> = parts.iter().map(ExportStatus::of).collect();
        let (ir, bodies): (String, String) = parts.into_iter().flatten().unzip();
        let text = format!(
            "# RUN: llc {} {START} -verify-machineinstrs %s -o %t.s\n# RUN: lanesmith verify %s --asm %t.s\n{}\n--- |\n{ir}...\n{bodies}",
            flags(&targets[0]),
            omissions("#", &symbols, &statuses),
        );
        Export { text, statuses, ..Export::default() }
    }
}

#[cfg(test)]
mod tests;
