//! A file of assembly as its functions.

use crate::graph::Graph;
use crate::launch::{Kernels, Launch};
use lanesmith_isa::{
    Directive, Flow, Line, Linkage, Listing, ListingFunction, Section, SourceLine, SymbolType, SyntaxError, Target,
};
use rustc_hash::FxHashSet;
use std::ops::Range;

#[derive(Clone, Debug)]
pub struct AssemblyFile {
    /// Every line, as it stands in the file. Its list of functions has been taken out.
    pub listing: Listing,
    /// In the order of the file. A label of data starts one too, which has no instructions.
    pub functions: Vec<MachineFunction>,
}

#[derive(Clone, Debug)]
pub struct MachineFunction {
    /// `None` for instructions before any label.
    pub name: Option<String>,
    /// The indices of its lines in the listing, up to the label of the next function.
    pub lines: Range<usize>,
    /// The statements, or the first reason why the checker cannot take the function. It has a graph in either case.
    pub program: Result<Vec<Line>, SyntaxError>,
    pub launch: Launch,
    /// The listing's target, in the wave size and the syntax of this function.
    pub target: Target,
}

impl AssemblyFile {
    /// Reads a file in which a label starts a function if it is global or typed as one, or if no code leads to it.
    pub fn read(text: &str, target: &Target) -> Self {
        Self::of_listing(Listing::read(text, target))
    }

    pub(crate) fn of_listing(listing: Listing) -> Self {
        let declared = listing.lines.iter().filter_map(|line| match line.directive()? {
            Directive::Type(name, SymbolType::Function)
            | Directive::Linkage(Linkage::Global | Linkage::Weak, name)
            | Directive::BeginDescriptor(name) => Some(name.clone()),
            _ => None,
        });
        let declared: FxHashSet<_> = declared.collect();
        Self::new(listing, |label| declared.contains(label))
    }

    /// A label that `is_function` rejects stays inside the function before it, if code runs on or branches to it.
    pub fn new(mut listing: Listing, is_function: impl Fn(&str) -> bool) -> Self {
        let first_label = listing.functions.first().map_or(0, |function| function.lines.start);
        let (pieces, text) = (std::mem::take(&mut listing.functions), Section::text());
        let (kernels, mut defined) = (Kernels::read(&listing, first_label, &text), FxHashSet::default());
        let function = |function: ListingFunction| {
            let launch = kernels.launch_of(&function, &listing);
            let ListingFunction { name, lines, mut program, .. } = function;
            if let Some(name) = name.as_ref().filter(|&name| !defined.insert(name.clone())) {
                let line = program
                    .as_ref()
                    .map_or_else(|error| error.line, |lines| lines.first().map_or(1, |line| line.number));
                program = Err(SyntaxError::invalid(line, format!("the label `{name}` is defined twice")));
            }
            let program = program.and_then(|program| launch.error.clone().map_or(Ok(program), Err));
            MachineFunction { name, lines, program, launch, target: listing.target }
        };
        let functions = joined(pieces, &listing, is_function).into_iter().map(function).collect();
        Self { listing, functions }
    }

    /// The lines of a function, from its label to the next function's.
    pub fn lines(&self, function: &MachineFunction) -> &[SourceLine] {
        &self.listing.lines[function.lines.clone()]
    }

    pub fn graph(&self, function: &MachineFunction) -> Graph<'_> {
        Graph::of_lines(self.lines(function), function.lines.start as u32 + 1)
    }
}

/// Joins each piece whose label lies inside a function to the piece before it.
fn joined(pieces: Vec<ListingFunction>, listing: &Listing, is_function: impl Fn(&str) -> bool) -> Vec<ListingFunction> {
    let branch_targets = listing.lines.iter().filter_map(|line| match line.flow() {
        Flow::Jump(label) | Flow::Branch(label) => Some(label.as_str()),
        _ => None,
    });
    let branch_targets: FxHashSet<_> = branch_targets.collect();
    let (mut joined, mut runs_on) = (Vec::<(ListingFunction, usize)>::new(), false);
    for piece in pieces {
        let label = piece.name.as_deref().unwrap_or_default();
        // A branch names a numeric label as `1f` or `1b`.
        let is_numeric = label.bytes().all(|byte| byte.is_ascii_digit());
        let is_inside = !is_function(label) && (runs_on || is_numeric || branch_targets.contains(label));
        runs_on = piece.runs_on;
        match (joined.last_mut().filter(|_| is_inside), piece.lines.end) {
            (Some((_, end)), new_end) => *end = new_end,
            (None, end) => joined.push((piece, end)),
        }
    }
    let whole = |(first, end): (ListingFunction, usize)| match end == first.lines.end {
        true => first,
        false => listing.function_over(first.lines.start..end),
    };
    joined.into_iter().map(whole).collect()
}
