//! Breaks right assembly in seeded ways, and asks the checker about each mutant that a concrete run shows wrong.

#[path = "../support/mutation.rs"]
pub mod mutation;

use super::command;
use super::oracle::{Difference, difference};
use lanesmith_asm::{AssemblyFile, Descriptor, MachineFunction};
use lanesmith_bits::Sampler;
use lanesmith_ir::Module;
use lanesmith_ir::program::ItemKind;
use lanesmith_isa::{Statement, Target};
use mutation::{mutated, pick};
use serde_json::Value;
use std::path::Path;

fn text_of(name: &str, lines: &[String], original: &MachineFunction) -> String {
    let renamed = original.launch.descriptor.clone().map(|descriptor| Descriptor { kernel: name.into(), ..descriptor });
    let descriptor: String = renamed.iter().flat_map(Descriptor::lines).map(|line| line.to_string()).collect();
    format!("{name}:\n{}\n{descriptor}", lines.join("\n"))
}

/// A mutant that assembles, as its text and as read.
fn mutant(
    name: &str,
    original: &MachineFunction,
    target: &Target,
    sampler: &mut Sampler,
) -> Option<(String, MachineFunction)> {
    let program = original.program.as_ref().ok()?;
    let is_work = |at: &usize| {
        !matches!(
            program[*at].statement,
            Statement::Hint(_) | Statement::Nop(_) | Statement::Return(_) | Statement::End
        )
    };
    let (work, kind): (Vec<_>, _) = ((0..program.len()).filter(is_work).collect(), sampler.below(5));
    let mut lines: Vec<_> = program.iter().map(|line| line.statement.print(target)).collect();
    let (at, line) = (0..100).find_map(|_| {
        let at = *pick(sampler, &work)?;
        let line = mutated(&lines[at], kind, target, sampler)?;
        (line.is_empty() || Statement::read(&line, target).is_ok_and(|mutant| mutant != program[at].statement))
            .then_some((at, line))
    })?;
    lines[at] = line;
    let text = text_of(name, &lines, original);
    let code = AssemblyFile::read(&text, target).functions.pop()?;
    Some((text, code))
}

/// Makes `count` mutants of llc's code for a file, and gives the checker's results for those that differ:
/// first definitely, then only in results that the model leaves open.
pub fn check(file: &Path, processor: &str, count: usize, seed: u64) -> (Vec<Value>, Vec<Value>) {
    let text = std::fs::read_to_string(file).expect("the file can be read");
    let (module, target) =
        (Module::read(&text).expect("it is IR"), Target::new(processor, "").expect("it is modelled"));
    let listing = AssemblyFile::read(&command::compile(file, processor), &target);
    let (mut source, mut assembly, mut sampler) = (module.program.clone(), String::new(), Sampler::new(seed));
    source.items.retain(|item| item.defined_function().is_none());
    let (mut made, mut definite) = (0, Vec::new());
    while made < count {
        let definition = pick(&mut sampler, &module.definitions).expect("the file has functions");
        let original = listing.functions.iter().find(|code| code.name.as_ref() == Some(&definition.name));
        let (name, (Ok(function), Some(original))) =
            (format!("{}.{made}", definition.name), (&definition.function, original))
        else {
            continue;
        };
        let Some((mutant, code)) = mutant(&name, original, &target, &mut sampler) else { continue };
        let seen = difference(function, &target, &code);
        if seen > Difference::NotSeen && difference(function, &target, original) > Difference::NotSeen {
            continue;
        }
        made += 1;
        if seen > Difference::NotSeen {
            definite.extend((seen == Difference::Definite).then(|| Value::from(name.as_str())));
            source
                .items
                .extend(definition.procedure.iter().map(|original| ItemKind::from(original.renamed(&name)).into()));
            assembly += &mutant;
        }
    }
    let folder = tempfile::tempdir().expect("a folder can be made");
    let [source_file, assembly_file] =
        [("mutants.ll", source.to_string()), ("mutants.s", assembly)].map(|(name, text)| {
            std::fs::write(folder.path().join(name), text).expect("a file can be written");
            folder.path().join(name)
        });
    let results = command::verify(&source_file, &["--mcpu", processor, "--asm", &assembly_file.to_string_lossy()]);
    results.into_iter().partition(|result| definite.contains(&result["function"]))
}
