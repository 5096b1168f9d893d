//! LLVM's optimiser and code generator, on whole modules.

use crate::Fallible;
use crate::process::{in_repository, output_of};
use itertools::Itertools;
use std::collections::HashMap;
use std::process::Command;

pub const HEADER: &str = "target triple = \"amdgcn-amd-amdhsa\"\n";

/// Each definition after `opt -O2`, in order and without its function attributes.
pub fn optimised(definitions: &[String]) -> Fallible<Vec<String>> {
    let module = output_of(Command::new("opt-22").args(["-O2", "-S"]), &format!("{HEADER}{}", definitions.concat()))?;
    let definition = |text: &str| {
        let (signature, rest) = text.split_once(" local_unnamed_addr")?;
        let (body, _) = rest.split_once('\n')?.1.split_once("\n}")?;
        let mut lines = body.lines().map(|line| line.split_once(" #").map_or(line, |(instruction, _)| instruction));
        Some(format!("define {signature} {{\n{}\n}}\n", lines.join("\n")))
    };
    let optimised = module.split("\ndefine ").skip(1).filter_map(definition).collect_vec();
    if optimised.len() != definitions.len() {
        return Err(format!("cannot find every function in the output of opt:\n{module}").into());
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
