//! What must hold of each reader on any text: no panic, and what it writes reads back the same. The fuzz targets and
//! the seeded tests share it.

use lanesmith_asm::{AssemblyFile, Hazards, InFlight, faults};
use lanesmith_backend::Backend;
use lanesmith_ir::{Dump, Function, Module};
use lanesmith_isa::{Cost, CostModel, Statement, Target};
use lanesmith_lint::Linter;
use lanesmith_patterns::Table;
use std::sync::LazyLock;

fn target(text: &str) -> Target {
    const NAMES: [&str; 6] = ["gfx803", "gfx900", "gfx950", "gfx1030", "gfx1100", "gfx1200"];
    Target::new(NAMES[text.len() % NAMES.len()], "").expect("these are modelled")
}

pub fn ir(text: &str) {
    /// Beyond this, compiling only slows the fuzzer down.
    const MAX_SCALARS: usize = 200;
    static TABLE: LazyLock<Table> = LazyLock::new(|| Table::shipped(false));
    thread_local!(static BACKEND: Backend<'static> = Backend::new(&TABLE, CostModel::Cycles));
    let Ok(module) = Module::read(text) else { return };
    let printed = module.program.to_string();
    for definition in module.definitions {
        let fragments = definition.procedure.iter().flat_map(|procedure| procedure.fragments(|_| true));
        fragments.for_each(|(fragment, _)| _ = Function::of(&fragment));
        let (Ok(function), Some(procedure)) = (definition.function, definition.procedure) else { continue };
        let alone = Module::read(&procedure.to_string()).expect("a definition is a module");
        assert!(alone.definitions[0].name == definition.name && printed.contains(&procedure.name.to_string()));
        if function.values().iter().map(|value| value.ty.count()).sum::<usize>() <= MAX_SCALARS {
            BACKEND.with(|backend| _ = backend.compile(&function, &target(text)));
        }
    }
}

pub fn assembly(text: &str) {
    let target = target(text);
    let file = AssemblyFile::read(text, &target);
    assert_eq!(file.listing.to_string(), text);
    for graph in file.functions.iter().map(|function| file.graph(function)) {
        faults(&graph, Hazards::new(&target, true));
        faults(&graph, InFlight::new(&target, true));
    }
    let linter = Linter::new(&file);
    linter.functions().for_each(|(index, _)| _ = linter.check(index));
    for program in file.functions.into_iter().filter_map(|function| function.program.ok()) {
        Cost::of(&program, &target);
        for line in program {
            let printed = line.statement.print(&target);
            let again = Statement::read(&printed, &target).map(|statement| statement.print(&target));
            assert_eq!(again, Ok(printed));
        }
    }
}

pub fn dump(text: &str) {
    for dump in Dump::read(text).unwrap_or_default() {
        for (root, kept) in dump.roots() {
            if let Ok(translation) = dump.translate(root, &kept, "f") {
                assert_eq!(
                    Module::read(&translation.procedure.to_string()).map(|module| module.definitions.len()),
                    Ok(1)
                );
            }
        }
    }
}

pub fn table(text: &str) {
    let Ok(table) = Table::read(text) else { return };
    table.rules.iter().for_each(|rule| _ = rule.stamp_hash());
    let again = Table::read(&table.write_over(text)).expect("a written table can be read");
    assert_eq!(again.write(), table.write());
}
