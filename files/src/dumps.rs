//! Turns the SelectionDAG dumps of a file into IR functions.

use crate::FileError;
use crate::TextFile;
use crate::decode::MAX_BYTES;
use lanesmith_ir::program::Instruction;
use lanesmith_ir::{Builder, Dump, Program, Translation};
use lanesmith_report::console;
use std::sync::Arc;

/// One value of one dump.
pub struct Root {
    /// The name of the function that computes the value, such as `dump2_t64`.
    pub name: String,
    pub node: String,
    pub dump: Arc<Dump>,
    pub translation: Translation,
}

/// The values that the dumps store or return, or the node that is asked for in each dump that has it.
/// `None` if the file holds no dump.
pub fn roots(file: &TextFile, node: Option<&str>) -> Result<Option<Vec<Root>>, FileError> {
    let (dumps, mut roots) = (Dump::read(&file.text).map_err(|problem| file.error(&problem))?, Vec::new());
    let (is_empty, mut bytes) = (dumps.is_empty(), 0);
    for (dump, number) in dumps.into_iter().map(Arc::new).zip(1..).filter(|(dump, _)| !dump.is_selected()) {
        let asked = |name| dump.find(name).and_then(|output| Some((output, dump.type_of(output)?)));
        for (output, kept) in node.map_or_else(|| dump.roots(), |name| asked(name).into_iter().collect()) {
            let name = format!("dump{number}_{}", dump.name_of(output).replace(':', "_"));
            let mut translation = dump.translate(output, &kept, &name).map_err(|problem| file.error(&problem))?;
            for &input in &translation.unmodelled {
                let node = &dump.nodes[input.node];
                let what = if node.id.is_empty() { &node.text } else { &node.operation };
                let place = format!("{}:{}", file.name, node.line);
                console::note(format!(
                    "note: {place}: `{what}` is not modelled{}",
                    if input == output { "" } else { ", so it is an input" }
                ));
            }
            if translation.unmodelled.contains(&output) {
                // An unknown instruction makes this function unsupported, and no other.
                let operation = dump.nodes[output.node].operation.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
                let mut ir = Builder::new(&name);
                ir.push(Instruction::unknown(&format!("dag_{operation}")));
                translation.procedure = ir.finish(None);
            }
            // Values that share their nodes each get a copy.
            bytes += translation.procedure.to_string().len();
            if bytes > MAX_BYTES / 10 {
                let message = format!(
                    "as IR, the dumps' values take more than {} MB; pick one with `explain --node`",
                    MAX_BYTES / 10_000_000
                );
                return Err(file.error_at(dump.line, 0, message));
            }
            roots.push(Root { name, node: dump.name_of(output), dump: dump.clone(), translation });
        }
    }
    match node {
        _ if is_empty => Ok(None),
        _ if !roots.is_empty() => Ok(Some(roots)),
        Some(name) => Err(FileError::UndefinedNode { file: file.name.clone(), node: name.into() }),
        None => Err(FileError::NoValueInDumps(file.name.clone())),
    }
}

/// The functions as a file of IR, whose lines error messages can quote.
pub fn ir_of(file: &TextFile, roots: &[Root]) -> TextFile {
    let program = Program::of(roots.iter().map(|root| root.translation.procedure.clone()));
    TextFile::new(format!("{} (as IR)", file.name), program.to_string())
}

/// `None` if the file holds no dump.
pub fn as_ir(file: &TextFile) -> Result<Option<TextFile>, FileError> {
    Ok(roots(file, None)?.map(|roots| ir_of(file, &roots)))
}
