//! One function as the checker and the peephole pass see it.

use lanesmith_asm::{AssemblyFile, Descriptor, Field, Graph, MachineFunction, Node};
use lanesmith_isa::{Item, SourceLine, Statement, Target};

/// The facts about a function that do not change when its instructions do.
#[derive(Clone, Copy)]
pub struct Context {
    /// In the float mode of the descriptor, if there is one.
    pub target: Target,
    /// Whether a descriptor gives the float mode on entry. A function that is called runs in its caller's.
    pub knows_mode: bool,
    /// Whether it starts a wave, and so has no caller.
    pub is_kernel: bool,
    /// Whether LLVM wrote it, so that it returns no value in a scalar register.
    pub is_compiled: bool,
    /// Whether firmware that preloads the kernel's arguments starts it after its first block.
    pub has_second_entry: bool,
}

impl Context {
    /// `descriptor` has a number for every field.
    pub fn of(file: &AssemblyFile, function: &MachineFunction, descriptor: Option<&Descriptor>) -> Self {
        Self {
            target: descriptor.map_or(function.target, |descriptor| descriptor.applied_to(&function.target)),
            knows_mode: descriptor.is_some(),
            is_kernel: function.launch.descriptor.is_some(),
            is_compiled: file.lines(function).iter().any(SourceLine::ends_compiled_function),
            has_second_entry: descriptor.and_then(|descriptor| descriptor.get(Field::KernargPreloadLength)) > Some(0),
        }
    }
}

pub struct Function<'f> {
    /// From its label to the next function's.
    pub lines: &'f [SourceLine],
    /// The number of the first of these lines, which the graph's nodes count from.
    pub first_line: u32,
    pub graph: Graph<'f>,
    pub context: Context,
}

impl<'f> Function<'f> {
    pub fn new(lines: &'f [SourceLine], first_line: u32, context: Context) -> Self {
        Self { lines, first_line, graph: Graph::of_lines(lines, first_line), context }
    }

    pub fn line(&self, number: u32) -> &'f SourceLine {
        &self.lines[(number - self.first_line) as usize]
    }

    /// Whether the linker fills in an operand. The node then has an arbitrary literal.
    pub(crate) fn is_symbolic(&self, node: &Node) -> bool {
        matches!(self.line(node.line).item, Item::Statement(Statement::Symbolic(_)))
    }

    /// The lines up to the second block.
    pub(crate) fn first_block(&self) -> &'f [SourceLine] {
        let next = self.graph.nodes.get(self.graph.blocks[0].nodes.end);
        next.map_or(self.lines, |node| &self.lines[..(node.line - self.first_line) as usize])
    }
}
