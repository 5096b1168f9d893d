//! One function with all that the checks share.

use crate::comments::Comments;
use crate::subroutines::Subroutines;
use lanesmith_asm::{AssemblyFile, Descriptor, Field, Graph, Key, MachineFunction, Node, Start};
use lanesmith_isa::{Flow, SourceLine, Statement, Target};

pub(crate) struct Subject<'f> {
    pub file: &'f AssemblyFile,
    pub function: &'f MachineFunction,
    /// With a number for every field.
    pub descriptor: Option<&'f Descriptor>,
    /// In the modes that the descriptor sets.
    pub target: Target,
    /// A jump to a computed address has no edges here, so that no fault rests on a path that may not exist.
    pub graph: Graph<'f>,
    pub start: Start,
    pub comments: Comments,
    pub returns: bool,
    pub calls: bool,
    /// Whether it is or calls a subroutine, whose lines run in several states.
    pub has_subroutines: bool,
    /// Whether code of the file follows it.
    pub precedes_code: bool,
}

impl<'f> Subject<'f> {
    /// `is_private` says that only this file can call the function, and so may do that in its own way.
    pub fn new(
        file: &'f AssemblyFile,
        index: usize,
        original: Option<&[SourceLine]>,
        descriptor: Option<&'f Descriptor>,
        is_private: bool,
        subroutines: &'f Subroutines,
    ) -> Self {
        let (function, with_copies) = (&file.functions[index], subroutines.graph(index));
        let has_subroutines = with_copies.is_some();
        let mut graph = with_copies.unwrap_or_else(|| file.graph(function));
        let mut comments = Comments::read(file.lines(function), function.lines.start as u32 + 1);
        if let Some(Comments { is_compiled, is_function, epilogue, .. }) =
            original.map(|lines| Comments::read(lines, 1))
        {
            let epilogue = epilogue.map(|_| comments.epilogue.unwrap_or(function.lines.end as u32));
            comments = Comments { is_compiled, is_function, epilogue, ..comments };
        }
        let next = file.functions.get(index + 1);
        let precedes_code = next.is_some_and(|next| file.lines(next).iter().any(SourceLine::is_instruction));
        let is_kernel = function.launch.descriptor.is_some();
        // Outside a kernel, a jump that cannot reach a label of the function is a tail call.
        graph.computed.retain(|block| !std::mem::take(&mut graph.blocks[block.0].successors).is_empty() || is_kernel);
        let returns = graph.nodes.iter().any(is_return);
        let start = match () {
            _ if is_kernel => Start::Kernel,
            _ if returns || comments.is_function => Start::Called { is_bound: !is_private },
            _ if comments.is_compiled => Start::Kernel,
            _ => Start::Excerpt,
        };
        let is = |field, wanted| descriptor.and_then(|descriptor| descriptor.get(field)).map(|value| value == wanted);
        let target = function.target.with_group_modes(is(Field::WorkgroupProcessorMode, 0), is(Field::TgSplit, 1));
        let calls = graph.nodes.iter().any(|node| *node.flow() == Flow::Call);
        Self {
            file,
            function,
            descriptor,
            target,
            graph,
            start,
            comments,
            returns,
            calls,
            has_subroutines,
            precedes_code,
        }
    }

    /// Zero if there is no descriptor, or if the processor lacks the field.
    pub fn field(&self, field: Field) -> u32 {
        self.descriptor.and_then(|descriptor| descriptor.get(field)).unwrap_or(0)
    }

    /// A number of the kernel's metadata, with its line.
    pub fn listed(&self, key: Key) -> Option<(u64, u32)> {
        let entries = &self.function.launch.metadata.as_ref()?.entries;
        Some((entries.number(key)?, entries.line_of(key)))
    }

    /// The most work-items of a group.
    pub fn largest_group(&self) -> u32 {
        self.listed(Key::MaxFlatWorkgroupSize).map_or(1024, |(items, _)| items.clamp(1, 1024) as u32)
    }
}

pub(crate) fn is_return(node: &Node) -> bool {
    matches!(node.statement(), Some(Statement::Return(_)))
}
