//! Decides whether a text needs the assembler.

use lanesmith_asm::AssemblyFile;
use lanesmith_isa::{Assembling, Directive, Effect, Flow, Item, SourceLine, SymbolType};
use rustc_hash::FxHashSet;

/// The place and the text of the first line that needs the assembler.
pub(super) fn of_assembler(name: &str, file: &AssemblyFile) -> Option<String> {
    first_unexpanded(file).map(|index| format!("{name}:{}: `{:.60}`", index + 1, file.listing.lines[index].code()))
}

/// The index of the first line that nothing can be made of without the assembler: a macro, a repetition, a condition,
/// an inclusion, or an instruction with a symbol where the reader takes only a number.
fn first_unexpanded(file: &AssemblyFile) -> Option<usize> {
    let is_header = |directive: &Directive| matches!(directive.assembling(), Ok(Assembling::KernelHeader(_)));
    let hides = |directive: &Directive| {
        matches!(directive.effect(), Effect::OpensBlock | Effect::Obscures) && !is_header(directive)
    };
    let lines = &file.listing.lines;
    let assigned: FxHashSet<_> = lines.iter().filter_map(|line| Some(line.directive()?.assignment()?.0)).collect();
    let has_symbol = |code: &str| {
        code.split(|c: char| !c.is_alphanumeric() && !"_.$".contains(c)).any(|word| assigned.contains(word))
    };
    lines.iter().position(|line| match &line.item {
        Item::Directive(directive) => hides(directive),
        Item::Opaque(..) => !line.is_conditional && has_symbol(line.code()),
        _ => false,
    })
}

/// Whether the assembler may respell a line so that it can be read. A compiler's spellings are the assembler's already.
pub(super) fn may_gain(file: &AssemblyFile) -> bool {
    let lines = &file.listing.lines;
    let is_compiled = lines.iter().any(SourceLine::ends_compiled_function);
    let is_unread = |item: &Item| match item {
        Item::Opaque(_, reason) => !is_compiled || !reason.unsupported,
        Item::Directive(directive) => !is_compiled && directive.assembling().is_err(),
        _ => false,
    };
    !file.listing.is_disassembly && (lines.iter().any(|line| is_unread(&line.item)) || !encoded_lines(file).is_empty())
}

/// Tells, with each line that was not read, of the assembler that is missing.
pub(super) fn advise(file: &mut AssemblyFile) {
    for line in &mut file.listing.lines {
        if let Item::Opaque(_, reason) = &mut line.item {
            reason.message += " (if it is another spelling, install LLVM, whose llvm-mc respells it)";
        }
    }
}

/// The indices of the lines of 32-bit values that control reaches, and that are therefore instructions.
pub(super) fn encoded_lines(file: &AssemblyFile) -> Vec<usize> {
    let lines = &file.listing.lines;
    let entries = lines.iter().filter_map(|line| match (line.flow(), line.directive()) {
        (Flow::Jump(label) | Flow::Branch(label), _) => Some(label),
        (_, Some(Directive::Type(name, SymbolType::Function) | Directive::BeginDescriptor(name))) => Some(name),
        _ => None,
    });
    let (entries, mut is_reached, mut encoded) = (entries.collect::<FxHashSet<_>>(), false, Vec::new());
    for (index, line) in lines.iter().enumerate() {
        is_reached |= line.label.as_ref().is_some_and(|label| entries.contains(label));
        match &line.item {
            Item::Statement(statement) if statement.is_exit() => is_reached = false,
            Item::Statement(_) | Item::Opaque(..) => {
                is_reached = matches!(line.flow(), Flow::Next | Flow::Branch(_) | Flow::Call)
            }
            Item::Directive(directive) if is_reached && !matches!(directive.effect(), Effect::None | Effect::Pads) => {
                is_reached = matches!(directive.assembling(), Ok(Assembling::Values(4, _)));
                encoded.extend(is_reached.then_some(index));
            }
            Item::Directive(Directive::Size(..)) => is_reached = false,
            _ => {}
        }
    }
    encoded
}
