//! LLVM's optimiser and code generator, on whole modules.

use crate::Fallible;
use crate::process::{in_repository, output_of};
use itertools::Itertools;
use lanesmith_ir::program::{Instruction, ItemKind, Setting};
use lanesmith_ir::{Procedure, Program, Text};
use std::collections::HashMap;
use std::process::Command;

/// A module of these functions for AMD GPUs.
pub fn module(procedures: impl IntoIterator<Item = Procedure>) -> Program {
    let mut program = Program::of(procedures);
    program.items.insert(0, ItemKind::Setting(Setting::Triple, Text::new("amdgcn-amd-amdhsa")).into());
    program
}

/// Each function after `opt -O2`, in order and without its function attributes.
pub fn optimised(procedures: Vec<Procedure>) -> Fallible<Vec<Procedure>> {
    let count = procedures.len();
    let output = output_of(Command::new("opt-22").args(["-O2", "-S"]), &module(procedures).to_string())?;
    let bare = |procedure: &Procedure| {
        let mut copy = Procedure { attributes: Vec::new(), ..procedure.clone() };
        copy.blocks.iter_mut().flat_map(|block| &mut block.instructions).for_each(Instruction::detach);
        copy
    };
    let optimised =
        Program::read(&output)?.procedures().filter(|procedure| !procedure.is_declaration()).map(bare).collect_vec();
    if optimised.len() != count {
        return Err(format!("cannot find every function in the output of opt:\n{output}").into());
    }
    Ok(optimised)
}

/// For each function, the instructions that the better of llc's two selectors needs.
pub fn llc_counts(module: &str, mcpu: &str) -> Fallible<HashMap<String, u32>> {
    let file = tempfile::Builder::new().suffix(".ll").tempfile()?;
    std::fs::write(&file, module)?;
    let mut command = Command::new("python3");
    command.arg(in_repository("benches/tools/count-instructions")).arg(file.path()).args(["--mcpu", mcpu]);
    let table = output_of(&mut command, "")?;
    let rows = table.lines().filter_map(|row| row.split('\t').collect_tuple());
    Ok(rows.filter_map(|(name, _, _, best)| Some((name.to_owned(), best.parse().ok()?))).collect())
}
