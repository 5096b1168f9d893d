//! The steps of an expansion: lines such as `$estimate = v_rcp_f32 $y` and `$r = (fmul:f32 $x, $estimate)`.

use crate::dag::DagReader;
use crate::error::{ParseError, Parsed};
use crate::scanner::Scanner;
use crate::template::opcode_named;
use crate::{Dag, Placeholder};
use lanesmith_bits::{FloatOp, Format, Op};
use lanesmith_isa::{Opcode, Traits};

#[derive(Clone, Debug)]
pub enum ExpansionStep {
    /// A value that the other rules select.
    Dag(Dag),
    Instruction {
        opcode: &'static Opcode,
        /// The sources, and then the mask that it reads.
        operands: Vec<Dag>,
        /// That of its value, or one for the mask that it writes.
        width: u32,
        /// Whether the mode is switched for it, where `float` denormals are flushed.
        keeps_denormals: bool,
    },
}

impl ExpansionStep {
    pub(super) fn opcode(&self) -> Option<&'static Opcode> {
        if let Self::Instruction { opcode, .. } = self { Some(opcode) } else { None }
    }

    /// The float formats that it reads or gives.
    pub(super) fn formats(&self) -> Vec<Format> {
        let (mut pending, mut formats) = match self {
            Self::Dag(dag) => (vec![dag], Vec::new()),
            Self::Instruction { opcode, operands, .. } => {
                let types = opcode.row.sources.iter().chain(&opcode.row.result);
                (operands.iter().collect(), types.filter_map(|ty| ty.format()).collect())
            }
        };
        while let Some(dag) = pending.pop() {
            match *dag {
                Dag::Node((Op::Float(FloatOp::Convert(to), from), _), _) => formats.extend([from, to]),
                Dag::Node((Op::Float(_, format), _), _) => formats.push(format),
                _ => {}
            }
            pending.extend(dag.operands());
        }
        formats
    }
}

/// Reads the lines for a pattern of `width` bits. An error comes with the index of its line.
pub(super) fn read(
    lines: &[String],
    mut dags: DagReader,
    width: u32,
) -> Result<Vec<ExpansionStep>, (usize, ParseError)> {
    let mut steps = Vec::new();
    for (index, line) in lines.iter().enumerate() {
        read_line(&mut Scanner::new(line), &mut dags, &mut steps).map_err(|error| (index, error))?;
    }
    let is_result = dags.placeholders.last().is_some_and(|last| last.name == "r" && last.width == width);
    if is_result && !steps.is_empty() {
        Ok(steps)
    } else {
        Err((lines.len().saturating_sub(1), ParseError::NoLastStep(width)))
    }
}

fn read_line(scanner: &mut Scanner, dags: &mut DagReader, steps: &mut Vec<ExpansionStep>) -> Parsed<()> {
    let mut names = Vec::new();
    while names.is_empty() || scanner.eat(",") {
        scanner.expect("$")?;
        names.push(scanner.word()?);
    }
    scanner.expect("=")?;
    let results = match scanner.sees("v_") || scanner.sees("s_") {
        true => instruction(scanner, dags)?,
        false => vec![ExpansionStep::Dag(defined(scanner, dags, 32)?)],
    };
    if names.len() > results.len() {
        return Err(ParseError::TooManyNames { results: results.len() });
    }
    for (name, step) in names.into_iter().zip(results) {
        if dags.placeholders.iter().any(|known| known.name == name) {
            return Err(ParseError::Redefined(name.into()));
        }
        let width = match &step {
            ExpansionStep::Dag(dag) => dag.width(&dags.placeholders),
            ExpansionStep::Instruction { width, .. } => *width,
        };
        dags.placeholders.push(Placeholder { name: name.into(), width, is_constant: false });
        steps.push(step);
    }
    scanner.finish()
}

/// A proof is of one selection of the steps, so no step may leave bits to the selector.
fn defined(scanner: &mut Scanner, dags: &mut DagReader, width: u32) -> Parsed<Dag> {
    let dag = dags.read(scanner, width)?;
    if dag.contains(&|part| *part == Dag::Undefined) { Err(ParseError::UndefinedInStep) } else { Ok(dag) }
}

/// A step for each result: the value, and then the mask.
fn instruction(scanner: &mut Scanner, dags: &mut DagReader) -> Parsed<Vec<ExpansionStep>> {
    let opcode = opcode_named(scanner.word()?)?;
    let (row, name) = (&opcode.row, || opcode.name.clone());
    if row.is_scalar() || row.is(Traits::SCALAR_RESULT) || row.sources.is_empty() {
        return Err(ParseError::NotAVectorOpcode(name()));
    }
    let mut operands = Vec::new();
    for (index, wanted) in row.sources.iter().map(|ty| ty.width()).chain(row.reads.map(|_| 1)).enumerate() {
        if index > 0 {
            scanner.expect(",")?;
        }
        let operand = defined(scanner, dags, wanted)?;
        match operand.width(&dags.placeholders) {
            width if width == wanted => operands.push(operand),
            width => return Err(ParseError::WrongSourceWidth { opcode: name(), index, width }),
        }
    }
    let keeps_denormals = scanner.eat("keeping_denormals");
    let widths = row.result.map(|ty| ty.width()).into_iter().chain(row.writes.map(|_| 1));
    Ok(widths
        .map(|width| ExpansionStep::Instruction { opcode, operands: operands.clone(), width, keeps_denormals })
        .collect())
}
