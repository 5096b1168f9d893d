//! Reading and printing loses nothing, and the structure of a program can be followed and built.

use lanesmith_ir::program::{BlockId, DebugInfo, Instruction, ItemKind, Opcode, Operand, Predicate};
use lanesmith_ir::{Builder, Census, Module, ProblemKind, Program, Type};
use std::io::Write;
use std::process::{Command, Stdio};

const WHOLE: &str = include_str!("inputs/whole.ll");
const TYPED_POINTERS: &str = include_str!("inputs/typed_pointers.ll");
const UNKNOWN_SYNTAX: &str = include_str!("inputs/unknown_syntax.ll");

/// The module as LLVM itself prints it.
fn as_llvm_prints(module: &[u8]) -> String {
    let mut opt = Command::new("opt-22").arg("-S").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    opt.stdin.take().unwrap().write_all(module).unwrap();
    let output = opt.wait_with_output().unwrap();
    assert!(output.status.success(), "opt rejects the module");
    String::from_utf8(output.stdout).unwrap()
}

fn unread_parts(program: &Program) -> usize {
    let items = program
        .items
        .iter()
        .filter(|item| matches!(item.kind, ItemKind::Unread(_) | ItemKind::UnreadDefinition { .. }));
    let statements = program.procedures().flat_map(|procedure| procedure.instructions());
    items.count() + statements.filter(|statement| statement.opcode == Opcode::Unread).count()
}

fn assert_survives(text: &str) {
    let program = Program::read(text).unwrap();
    let printed = program.to_string();
    assert_eq!(unread_parts(&program), 0);
    assert_eq!(Program::read(&printed).unwrap().to_string(), printed);
    let [before, after] = [text, &printed].map(|text| as_llvm_prints(text.as_bytes()));
    assert_eq!(before.lines().zip(after.lines()).find(|(before, after)| before != after), None);
    assert_eq!(before.len(), after.len());
}

#[test]
fn llvm_sees_the_same_module_after_reading_and_printing() {
    assert_survives(WHOLE);
    assert_survives(&as_llvm_prints(WHOLE.as_bytes()));
    assert_survives(TYPED_POINTERS);
}

#[test]
fn libclc_survives_reading_and_printing() {
    // The whole library takes half a minute, so this takes its functions on scalar floats, with all its globals.
    let mut extract = Command::new("llvm-extract-22");
    let output =
        extract.args(["-S", "--rfunc=[^_]f$", "--rglob=.", "/usr/lib/clc/amdgcn-amd-amdhsa.bc", "-o", "-"]).output();
    let text = String::from_utf8(output.unwrap().stdout).unwrap();
    assert!(text.contains(" phi ") && text.matches("\ndefine ").count() > 100);
    assert_survives(&text);
}

#[test]
fn typed_pointers_and_unknown_syntax_print_as_they_were_written() {
    for text in [TYPED_POINTERS, UNKNOWN_SYNTAX] {
        assert_eq!(Program::read(text).unwrap().to_string(), text);
    }
}

#[test]
fn unknown_syntax_costs_only_its_function() {
    let module = Module::read(UNKNOWN_SYNTAX).unwrap();
    let problems = module.definitions.iter().map(|definition| definition.function.as_ref().err());
    let problems: Vec<_> = problems.map(|problem| problem.map(|problem| (problem.kind, problem.place.line))).collect();
    assert_eq!(problems, [Some((ProblemKind::Unsupported, 5)), None, Some((ProblemKind::Invalid, 16)), None]);
    assert_eq!(module.definitions[2].processor.as_deref(), Some("gfx942"));
    let strange = module.definitions[0].procedure.as_ref().unwrap();
    assert_eq!(strange.blocks[0].successors().collect::<Vec<_>>(), [BlockId(1)]);
    assert_eq!(strange.blocks[0].instructions[0].uses().collect::<Vec<_>>(), [strange.parameters[0].local]);
}

#[test]
fn blocks_phis_and_source_locations_can_be_followed() {
    let program = Program::read(WHOLE).unwrap();
    let sum = program.procedures().find(|procedure| procedure.name.bare() == "sum").unwrap();
    let successors = sum.blocks.iter().map(|block| block.successors().map(|next| next.0).collect());
    assert_eq!(successors.collect::<Vec<Vec<_>>>(), [vec![1], vec![2, 1], vec![4, 3, 3], vec![4], vec![]]);
    let (phi, add) = (&sum.blocks[1].instructions[0], &sum.blocks[1].instructions[2]);
    let incoming: Vec<_> = phi.incoming().map(|(block, value)| (block.0, value.local())).collect();
    assert_eq!(incoming, [(0, None), (1, add.result)]);
    let location = DebugInfo::of(&program).location(add).unwrap();
    assert_eq!((location.file.as_str(), location.line, location.column), ("sum.cl", 4, 11));
}

#[test]
fn the_builder_makes_branches_that_llvm_accepts() {
    let mut builder = Builder::new("at least one");
    let x = builder.parameter("x", Type::int(32), Vec::new());
    let (count, done) = (builder.add_block("count"), builder.add_block("done"));
    let is_zero = builder.compare(Predicate::Eq, &x, &Operand::integer(&x.ty, 0));
    builder.apply(Opcode::Br, &[&is_zero, &Operand::label(done), &Operand::label(count)]);
    builder.enter(count);
    let bits = builder.overloaded("ctpop", &[&x]);
    builder.apply(Opcode::Br, &[&Operand::label(done)]);
    builder.enter(done);
    let incoming = vec![Operand::integer(&x.ty, 1), Operand::label(BlockId(0)), bits, Operand::label(count)];
    let result = builder.push(Instruction::of(Opcode::Phi, incoming));
    let printed = as_llvm_prints(Program::of([builder.finish(Some(result))]).to_string().as_bytes());
    assert!(printed.contains("%t2 = phi i32 [ 1, %0 ], [ %t1, %count ]") && printed.contains("@\"at least one\""));
}

#[test]
fn a_census_counts_only_straight_line_instructions() {
    let text =
        "define i8 @f(i8 %x) {\n %y = add i8 %x, 1\n ret i8 %y\n}\ndefine void @g() {\n br label %b\nb:\n ret void\n}";
    assert_eq!(Census::of(text), Census { tokens: 32, definitions: 2, straight_line_instructions: 1 });
}

#[test]
fn no_prefix_of_a_whole_module_makes_the_reader_or_the_printer_panic() {
    let ends = (0..=WHOLE.len()).step_by(7).filter(|&end| WHOLE.is_char_boundary(end));
    let printed = ends.filter_map(|end| Some(Module::read(&WHOLE[..end]).ok()?.program.to_string()));
    assert!(printed.count() > WHOLE.len() / 14);
}
