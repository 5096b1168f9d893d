//! The machine function that instruction selection would make of an example with a pattern, and llc's code for it.
//!
//! The passes after selection fold, shrink, schedule and allocate, so only they can tell what a patched llc would print.

use crate::Llc;
use crate::export::example::Example;
use crate::export::{ExportError, llc_flags};
use itertools::Itertools;
use lanesmith_ir::{Procedure, Program};

/// The first pass after instruction selection.
const AFTER_SELECTION: &str = "si-fix-sgpr-copies";

/// A body of MIR in SSA form.
#[derive(Clone)]
pub struct MachineCode {
    is_scalar: bool,
    parameters: usize,
    /// Each instruction with the classes of its results.
    lines: Vec<(Vec<&'static str>, String)>,
    results: Vec<String>,
}

impl MachineCode {
    /// llc copies the arguments from the last to the first.
    pub fn new(is_scalar: bool, parameters: usize) -> Self {
        let mut code = Self { is_scalar, parameters, lines: Vec::new(), results: Vec::new() };
        (0..parameters).rev().for_each(|word| _ = code.parameter(word));
        code
    }

    fn physical(&self, word: usize) -> String {
        format!("${}gpr{word}", if self.is_scalar { 's' } else { 'v' })
    }

    pub fn class(&self, width: u32) -> &'static str {
        match (self.is_scalar, width) {
            (true, 64) => "sreg_64",
            (true, _) => "sreg_32",
            (false, 64) => "vreg_64",
            (false, 16) => "vgpr_16",
            (false, _) => "vgpr_32",
        }
    }

    /// Appends an instruction unless it is there already, as the DAG would, and gives its first result.
    pub fn define(&mut self, classes: Vec<&'static str>, instruction: String) -> String {
        let line = (classes, instruction);
        let index = self.lines.iter().position(|known| *known == line).unwrap_or(self.lines.len());
        self.lines.extend((index == self.lines.len()).then_some(line));
        format!("%{}", 2 * index)
    }

    pub fn parameter(&mut self, word: usize) -> String {
        self.define(vec![if self.is_scalar { "sgpr_32" } else { "vgpr_32" }], format!("COPY {}", self.physical(word)))
    }

    pub fn copy(&mut self, width: u32, from: &str) -> String {
        self.define(vec![self.class(width)], format!("COPY {from}"))
    }

    /// `parts` has each register with the name of its subregister.
    pub fn sequence(&mut self, width: u32, parts: [(&str, &str); 2]) -> String {
        let parts = parts.iter().map(|(register, index)| format!("{register}, %subreg.{index}")).join(", ");
        self.define(vec![self.class(width)], format!("REG_SEQUENCE {parts}"))
    }

    pub fn finish(&mut self, register: &str, width: u32) {
        self.results = if width == 64 {
            ["sub0", "sub1"].map(|index| self.copy(32, &format!("{register}.{index}"))).into()
        } else {
            vec![register.into()]
        };
    }

    /// The instructions that are neither copies nor moves of constants.
    pub fn operations(&self) -> usize {
        self.lines.iter().filter(|(_, line)| line[1..].starts_with('_') && !line.contains("_MOV_B")).count()
    }

    fn body(&self) -> String {
        let definition = |(index, (classes, instruction)): (usize, &(Vec<&str>, String))| {
            format!(
                "{} = {instruction}",
                classes.iter().zip(2 * index..).map(|(class, number)| format!("%{number}:{class}")).join(", ")
            )
        };
        let returned = (0..self.results.len()).map(|word| self.physical(word)).collect_vec();
        let exit = match self.is_scalar {
            true => format!("SI_RETURN_TO_EPILOG {}", returned.join(", ")),
            false => format!("SI_RETURN {}", returned.iter().map(|register| format!("implicit {register}")).join(", ")),
        };
        let lines =
            [format!("liveins: {}", (0..self.parameters).map(|word| self.physical(word)).join(", "))].into_iter();
        let lines = lines.chain(self.lines.iter().enumerate().map(definition));
        let lines = lines
            .chain(returned.iter().zip(&self.results).map(|(physical, result)| format!("{physical} = COPY {result}")));
        format!("body: |\n  bb.0:\n{}...\n", lines.chain([exit]).map(|line| format!("    {line}\n")).join(""))
    }

    /// llc's assembly, when this takes the place of what it selects for the procedure.
    pub fn assembly(&self, example: &Example, procedure: &Procedure, llc: &Llc) -> Result<String, ExportError> {
        let run = |input: &str, flags: &[String]| {
            let [output, _] = llc
                .run(&input, 1, &[&llc_flags(&example.target), flags].concat())?
                .map_err(|complaint| ExportError::MirRefused(complaint.to_string()))?;
            Ok::<_, ExportError>(output)
        };
        let selected = run(
            &Program::of([procedure.clone()]).to_string(),
            &[format!("-stop-before={AFTER_SELECTION}"), "-simplify-mir".into()],
        )?;
        // All but the registers and the body stays as llc has set it up.
        let head = selected.lines().take_while(|line| !line.starts_with("body:"));
        let head = head.filter(|line| {
            !["registers:", "liveins:", "  - { id:", "  - { reg:"].iter().any(|start| line.starts_with(start))
        });
        let flags = ["-x=mir".into(), format!("-start-before={AFTER_SELECTION}"), "-verify-machineinstrs".into()];
        run(&format!("{}\n{}", head.format("\n"), self.body()), &flags)
    }
}
