//! Compares what belongs to one function, besides the meaning of its instructions.

use super::body::Body;
use super::inventory::{Inventory, is_positional};
use super::launch::{Highest, compare_counts, compare_descriptors, enabled_trap, has_same_counts};
use super::shared::Surroundings;
use crate::function::{Context, Function};
use crate::objection::Objection;
use lanesmith_asm::{Descriptor, Field, Graph};
use lanesmith_isa::{Effect, Flow, Item, SourceLine};
use rustc_hash::FxHashSet;

/// A function in the old file and in the new.
pub(crate) struct Pair<'s, 'f> {
    surroundings: &'s Surroundings<'f>,
    pub indices: [usize; 2],
    pub functions: [Function<'f>; 2],
    /// Whether the instructions, and the labels and padding among them, are written alike.
    pub has_same_code: bool,
}

enum Piece<'f> {
    Label(&'f str),
    Line(&'f SourceLine),
}

impl PartialEq for Piece<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Piece::Label(old), Piece::Label(new)) => old == new,
            (Piece::Line(old), Piece::Line(new)) => {
                // The reader has put the values of symbols into a statement, and line numbers into some branches.
                let is_same_item = match (&old.item, &new.item) {
                    (Item::Statement(first), Item::Statement(second)) => first == second || old.destination().is_some(),
                    (first, second) => std::mem::discriminant(first) == std::mem::discriminant(second),
                };
                is_same_item
                    && (old.code() == new.code() || old.code().split_whitespace().eq(new.code().split_whitespace()))
            }
            _ => false,
        }
    }
}

/// The lines that make the function's code, and the labels among them that anything names.
fn pieces<'f>(surroundings: &Surroundings, inventory: &Inventory<'f>, index: usize) -> impl Iterator<Item = Piece<'f>> {
    let (function, body) = (&inventory.file.functions[index], &inventory.bodies[index]);
    let end = if body.runs_on && !body.is_compiled { function.lines.end } else { body.last_line as usize };
    let targets: FxHashSet<_> = body.uses.iter().map(|used| used.symbol).collect();
    let pieces = move |line: &'f SourceLine| {
        let is_named =
            |label: &&str| targets.contains(label) || surroundings.named.contains(*label) || is_positional(label);
        // The reader appends the line's number to a label that it makes.
        let label = line.label.as_deref().filter(is_named).and_then(|label| label.split('\0').next());
        let counts =
            line.is_instruction() || line.directive().is_some_and(|directive| directive.effect() != Effect::None);
        label.map(Piece::Label).into_iter().chain(counts.then_some(Piece::Line(line)))
    };
    inventory.file.listing.lines[function.lines.start..end.max(function.lines.start)].iter().flat_map(pieces)
}

/// The first line that takes the address of a label inside the function for anything but a long jump.
fn inner_address(inventory: &Inventory, index: usize, graph: &Graph) -> Option<u32> {
    let is_inner = |symbol| {
        inventory.labels.get(symbol).and_then(|label| label.code).is_some_and(|code| code.0 == index && code.1 > 0)
    };
    let is_long_jump = |line: u32| {
        let node = graph.nodes.partition_point(|node| node.line < line);
        let at = graph.blocks.partition_point(|block| block.nodes.end <= node);
        let last = graph.blocks.get(at).and_then(|block| graph.nodes_of(block).last());
        last.is_some_and(|last| *last.flow() == Flow::Indirect)
            && graph.computed.binary_search_by_key(&at, |block| block.0).is_err()
    };
    let mut uses = inventory.bodies[index].uses.iter();
    uses.find(|used| !used.is_branch && is_inner(used.symbol) && !is_long_jump(used.line)).map(|used| used.line)
}

impl<'s, 'f> Pair<'s, 'f> {
    pub fn new(surroundings: &'s Surroundings<'f>, indices: [usize; 2]) -> Self {
        let [old, new] = [0, 1].map(|side| pieces(surroundings, &surroundings.inventories[side], indices[side]));
        let has_same_code = old.eq(new);
        let mut functions = [0, 1].map(|side| {
            let Inventory { file, descriptors, .. } = &surroundings.inventories[side];
            let (function, descriptor) = (&file.functions[indices[side]], &descriptors[indices[side]]);
            let context = Context::of(file, function, descriptor.as_ref().and_then(|settled| settled.as_ref().ok()));
            Function::new(file.lines(function), function.lines.start as u32 + 1, context)
        });
        // Only a local label shows this, and the callers are those of the old function.
        functions[1].context.is_compiled = functions[0].context.is_compiled;
        Self { surroundings, indices, functions, has_same_code }
    }

    pub fn name(&self) -> &'f str {
        self.surroundings.inventories[0].name(self.indices[0])
    }

    fn bodies(&self) -> [&'s Body<'f>; 2] {
        [0, 1].map(|side| &self.surroundings.inventories[side].bodies[self.indices[side]])
    }

    pub fn alignments(&self) -> [u32; 2] {
        self.bodies().map(|body| body.alignment)
    }

    /// Both descriptors, if both can be read.
    pub fn descriptors(&self) -> Option<[&'s Descriptor; 2]> {
        let [old, new] = [0, 1]
            .map(|side| self.surroundings.inventories[side].descriptors[self.indices[side]].as_ref()?.as_ref().ok());
        Some([old?, new?])
    }

    /// Whether a kernel has as much LDS and scratch as it had.
    pub fn has_same_sizes(&self) -> bool {
        let fields = [Field::GroupSegmentFixedSize, Field::PrivateSegmentFixedSize, Field::EnablePrivateSegment];
        self.descriptors().is_none_or(|[old, new]| fields.iter().all(|&field| old.get(field) == new.get(field)))
    }

    /// Whether lint must find the same in both, given that the surroundings are the same.
    pub fn lints_alike(&self) -> bool {
        self.has_same_code && !self.bodies()[1].calls && self.descriptors().is_none_or(has_same_counts)
    }

    /// Whether no run can tell them apart, since the same code starts alike and names nothing outside itself.
    pub fn runs_alike(&self) -> bool {
        let (inventory, body) = (&self.surroundings.inventories[0], self.bodies()[0]);
        self.has_same_code
            && !body.runs_on
            && body.uses.iter().all(|used| used.is_branch && inventory.label_in(self.indices[0], used.symbol).is_some())
            && self
                .descriptors()
                .is_none_or(|[old, new]| Field::ALL.iter().all(|&field| old.get(field) == new.get(field)))
    }

    pub fn has_same_target(&self) -> bool {
        let [old, new] = [0, 1].map(|side| {
            self.surroundings.inventories[side].file.functions[self.indices[side]].target.with_true16(false)
        });
        old == new
    }

    /// `highest` gives the registers of the old function, 0, or of the new, 1.
    pub fn compare(&self, highest: &dyn Fn(usize) -> Highest) -> Result<(), Objection> {
        let (surroundings, name) = (self.surroundings, self.name());
        Objection::unless(self.has_same_target(), self.first_lines(), || {
            "the function is for another processor, wave size or set of features".into()
        })?;
        self.compare_launches(highest)?;
        surroundings.metadata.get(&Some(name.to_owned())).map_or(Ok(()), |objection| Err(objection.clone()))?;
        surroundings.shared.clone()?;
        surroundings.compare_attributes(name)?;
        self.compare_places()?;
        for (side, (inventory, body)) in surroundings.inventories.iter().zip(self.bodies()).enumerate() {
            let index = self.indices[side];
            if let Some(line) = body.address_line.filter(|_| inventory.file.listing.is_disassembly) {
                return Err(Objection::unsupported(side, line, "an address in a disassembly, which lacks the data"));
            }
            // The proof pairs the labels inside the function, whatever their names.
            let is_paired = |symbol, is_branch| {
                inventory
                    .label_in(index, symbol)
                    .is_some_and(|label| is_branch || label.line <= body.last_line && label.code.is_some())
            };
            let mut outside = body.uses.iter().filter(|used| !is_paired(used.symbol, used.is_branch));
            outside.try_for_each(|used| surroundings.compare_meanings(used.symbol))?;
            let inner = || {
                Some((inner_address(inventory, index, &self.functions[side].graph)?, "a label whose address is taken"))
            };
            let traps = || Some((enabled_trap(self.descriptors()?[side])?, "traps on arithmetic"));
            if let Some((line, reason)) =
                (!self.has_same_code).then(|| body.rigid.or_else(inner).or_else(traps)).flatten()
            {
                return Err(Objection::unsupported(side, line, format!("a change to a function with {reason}")));
            }
        }
        Ok(())
    }

    fn first_lines(&self) -> [Option<u32>; 2] {
        self.functions.each_ref().map(|function| Some(function.first_line))
    }

    fn compare_launches(&self, highest: &dyn Fn(usize) -> Highest) -> Result<(), Objection> {
        let (inventories, [old, new]) = (&self.surroundings.inventories, self.bodies());
        let both = [0, 1].map(|side| inventories[side].descriptors[self.indices[side]].as_ref());
        let names_all = !new.calls && !new.hides_registers && new.rigid.is_none();
        match both {
            [Some(Ok(old)), Some(Ok(new))] => {
                compare_descriptors([old, new], &inventories[1], self.indices[1], names_all)
            }
            [None, None] => compare_counts(inventories, self.name(), (old.is_compiled, names_all), highest),
            _ if self.surroundings.is_same_text => Ok(()),
            [_, Some(Err(error))] => Err(Objection::unsupported(1, error.line, &error.message)),
            [Some(Err(error)), _] => Err(Objection::unsupported(0, error.line, &error.message)),
            _ => Err(Objection::new(self.first_lines(), "only one of the functions has a kernel descriptor")),
        }
    }

    fn compare_places(&self) -> Result<(), Objection> {
        let (inventories, bodies, lines) = (&self.surroundings.inventories, self.bodies(), self.first_lines());
        let [old, new] = [0, 1].map(|side| {
            let section = &inventories[side].sections[bodies[side].section].section;
            (&section.name, &section.group, section.is_executable())
        });
        Objection::unless(old == new, lines, || "the function lies in another section".into())?;
        self.surroundings.compare_meanings(self.name())?;
        Objection::unless(bodies[0].alignment <= bodies[1].alignment, lines, || "the function is less aligned".into())?;
        // A compiler lets code run on only where it cannot be reached, or into a part that the driver appends.
        let next = [0, 1].map(|side| bodies[side].next.map(|next| inventories[side].name(next)));
        let runs_on = bodies.iter().any(|body| body.runs_on) && !bodies[0].is_compiled;
        Objection::unless(!runs_on || next[0] == next[1], lines, || "the function runs on into other code".into())
    }
}
