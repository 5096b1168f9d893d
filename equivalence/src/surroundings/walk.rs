//! Reads the inventory of a file in one pass over its lines.

use super::body::{Body, words};
use super::contents::{Contents, Mark};
use super::inventory::{Attributes, Inventory, Label, is_positional};
use lanesmith_asm::AssemblyFile;
use lanesmith_isa::{Assembling, Directive, Effect, Item, Linkage, Section, SourceLine};
use rustc_hash::FxHashMap;

/// The directives that change nothing that a wave or the runtime reads, by the start of their names.
const REMARKS: [&str; 8] = [".loc", ".file", ".cfi_", ".ident", ".addrsig", ".cg_profile", ".print", ".warning"];

struct Walk<'f> {
    inventory: Inventory<'f>,
    section_indices: FxHashMap<(String, Option<String>), usize>,
    /// The current section and the one before it.
    entered: [usize; 2],
    pushed: Vec<[usize; 2]>,
    /// The function among whose lines the walk is.
    function: Option<usize>,
    is_in_header: bool,
    is_in_hsa_metadata: bool,
}

fn spelling(code: &str) -> Vec<&str> {
    if code.contains(['"', '\'']) { vec![code] } else { code.split_whitespace().collect() }
}

impl<'f> Inventory<'f> {
    pub fn of(file: &'f AssemblyFile) -> Self {
        let inventory = Self {
            file,
            descriptors: file.descriptors(),
            functions: FxHashMap::default(),
            bodies: file.functions.iter().map(|_| Body::default()).collect(),
            sections: Vec::new(),
            labels: FxHashMap::default(),
            attributes: Default::default(),
            assignments: FxHashMap::default(),
            directives: Vec::new(),
            named: Default::default(),
            obstacle: None,
        };
        let (section_indices, entered, pushed, function) = Default::default();
        let mut walk = Walk {
            inventory,
            section_indices,
            entered,
            pushed,
            function,
            is_in_header: false,
            is_in_hsa_metadata: false,
        };
        walk.enter(Section::text());
        for (index, line) in file.listing.lines.iter().enumerate() {
            let next = walk.function.map_or(0, |function| function + 1);
            if file.functions.get(next).is_some_and(|function| function.lines.start == index) {
                walk.function = Some(next);
                walk.inventory.functions.entry(walk.inventory.name(next)).or_insert(next);
            }
            walk.add(line, index as u32 + 1);
        }
        walk.finish()
    }
}

impl<'f> Walk<'f> {
    fn section(&mut self) -> &mut Contents<'f> {
        &mut self.inventory.sections[self.entered[0]]
    }

    fn enter(&mut self, section: Section) {
        let sections = &mut self.inventory.sections;
        let index =
            *self.section_indices.entry((section.name.clone(), section.group.clone())).or_insert(sections.len());
        if index == sections.len() {
            sections.push(Contents::new(section));
        }
        self.entered = [index, self.entered[0]];
    }

    fn give_up(&mut self, line: u32, what: String) {
        self.inventory.obstacle.get_or_insert((line, what));
    }

    fn add(&mut self, source: &'f SourceLine, line: u32) {
        if let Some(name) = &source.label {
            self.add_label(name, source, line);
        }
        match &source.item {
            Item::Empty => {}
            Item::Metadata if self.is_in_hsa_metadata || source.code().trim().is_empty() => {}
            Item::Metadata => self.inventory.directives.push((vec![source.code().trim_end()], line)),
            _ if self.is_in_header => {
                self.is_in_header = source.directive().map(Directive::effect) != Some(Effect::ClosesBlock);
                self.inventory.directives.push((spelling(source.code()), line));
            }
            Item::Statement(_) | Item::Opaque(..) => self.add_instruction(source, line),
            Item::Directive(directive) => self.add_directive(directive, source, line),
        }
    }

    fn add_label(&mut self, name: &'f str, source: &SourceLine, line: u32) {
        let label = Label { line, section: self.entered[0], code: None };
        if source.is_conditional {
            return self.section().add_mark(Mark::Text(vec![name]), line);
        } else if self.inventory.labels.insert(name, label).is_some() && !is_positional(name) {
            self.give_up(line, format!("the label `{name}`, which is defined twice"));
        }
        self.section().waiting.push((Mark::Label(name), line));
        if let Some(function) = self.function {
            self.inventory.bodies[function].is_compiled |= source.ends_compiled_function();
        }
    }

    fn add_instruction(&mut self, source: &'f SourceLine, line: u32) {
        if source.is_conditional {
            self.add_text(source, line);
        }
        let Some(function) = self.function else { return };
        let Inventory { sections, bodies, labels, assignments, .. } = &mut self.inventory;
        let section = &mut sections[self.entered[0]];
        if let Some(previous) = section.last_function.replace(function).filter(|&previous| previous != function) {
            bodies[previous].next = Some(function);
        }
        let body = &mut bodies[function];
        if body.instructions == 0 {
            body.section = self.entered[0];
        } else if body.section != self.entered[0] {
            body.fix(line, "code in a second section");
        }
        for (mark, _) in section.waiting.drain(..) {
            match mark {
                Mark::Label(name) => {
                    _ = labels.entry(name).and_modify(|label| label.code = Some((function, body.instructions)))
                }
                Mark::Align(&Directive::Align { log2, .. }) if body.instructions == 0 => {
                    body.alignment = body.alignment.max(log2);
                }
                _ => {}
            }
        }
        section.is_interrupted = true;
        body.add(source, line);
        body.add_words(source, line, |word| assignments.contains_key(word));
    }

    /// Notes data in the section of the function's label.
    fn note_data(&mut self, line: u32) {
        let Some(function) = self.function else { return };
        let label = self.inventory.labels.get(self.inventory.name(function));
        let body = &mut self.inventory.bodies[function];
        if label.map_or(body.section, |label| label.section) == self.entered[0] {
            body.data_line.get_or_insert(line);
        }
    }

    fn add_text(&mut self, source: &'f SourceLine, line: u32) {
        self.inventory.named.extend(words(source.code()).map(str::to_owned));
        self.section().add_mark(Mark::Text(spelling(source.code())), line);
        self.note_data(line);
    }

    fn describe(&mut self, symbol: &'f str, line: u32, change: impl FnOnce(&mut Attributes)) {
        change(&mut self.inventory.attributes.entry(symbol).or_insert((Attributes::default(), line)).0);
    }

    fn add_directive(&mut self, directive: &'f Directive, source: &'f SourceLine, line: u32) {
        let (code, effect) = (source.code(), directive.effect());
        let is_named = |name: &str| code.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name));
        match directive {
            _ if effect == Effect::Obscures
                || is_named(".incbin")
                || source.is_conditional && effect == Effect::ChangesSection =>
            {
                self.give_up(line, format!("the directive `{code:.40}`"));
            }
            _ if source.is_conditional => self.add_text(source, line),
            Directive::Linkage(linkage, first) => {
                let others = code.split(',').skip(1).map(str::trim).filter(|_| !code.contains('"'));
                for symbol in others.chain([first.as_str()]) {
                    self.describe(symbol, line, |attributes| match linkage {
                        Linkage::Global | Linkage::Weak => attributes.binding = Some(*linkage),
                        Linkage::Hidden | Linkage::Protected => attributes.visibility = Some(*linkage),
                    });
                }
            }
            Directive::Type(symbol, kind) => self.describe(symbol, line, |attributes| attributes.kind = Some(*kind)),
            Directive::Size(symbol, size @ Some(_)) => {
                self.describe(symbol, line, |attributes| attributes.size = *size)
            }
            Directive::Align { .. } => {
                self.section().waiting.push((Mark::Align(directive), line));
                if effect != Effect::Pads {
                    self.note_data(line);
                }
            }
            Directive::BeginDescriptor(_) => {
                self.section().close();
                self.section().is_interrupted = true;
                self.note_data(line);
            }
            Directive::BeginMetadata | Directive::EndMetadata => {
                self.is_in_hsa_metadata = *directive == Directive::BeginMetadata;
            }
            Directive::CodeObjectVersion(_) => self.inventory.directives.push((spelling(code), line)),
            // The functions carry the target, and the descriptors are compared field by field.
            Directive::Target(_) | Directive::Size(..) | Directive::Field { .. } | Directive::EndDescriptor => {}
            _ if effect == Effect::None => match directive.assignment() {
                Some((name, value)) => self.inventory.assignments.entry(name).or_default().push((value.ok(), line)),
                None if REMARKS.into_iter().any(is_named) && !is_named(".local") => {}
                None => {
                    self.inventory.named.extend(words(code).map(str::to_owned));
                    self.inventory.directives.push((spelling(code), line));
                }
            },
            _ => self.assemble(directive, source, line),
        }
    }

    fn assemble(&mut self, directive: &Directive, source: &'f SourceLine, line: u32) {
        let is_move = directive.effect() == Effect::ChangesSection;
        if !is_move && directive.effect() != Effect::OpensBlock && self.section().is_for_tools() {
            return;
        }
        let target = &self.inventory.file.listing.target;
        match directive.assembling() {
            Ok(Assembling::Enter(section)) => self.enter(section),
            Ok(Assembling::Push(section)) => {
                self.pushed.push(self.entered);
                self.enter(section);
            }
            Ok(Assembling::Pop) => self.entered = self.pushed.pop().unwrap_or(self.entered),
            Ok(Assembling::Previous) => self.entered.reverse(),
            _ if is_move => self.give_up(line, format!("the directive `{:.40}`", source.code())),
            Ok(Assembling::KernelHeader(_))
                if self.function.is_some_and(|function| !self.inventory.has_code(function)) =>
            {
                self.is_in_header = true;
                self.inventory
                    .directives
                    .extend(self.function.map(|function| (vec![self.inventory.name(function)], line)));
            }
            Ok(assembling) => match self.section().add(assembling, line, target) {
                true => self.note_data(line),
                false => self.add_text(source, line),
            },
            Err(_) => self.add_text(source, line),
        }
    }

    fn finish(mut self) -> Inventory<'f> {
        // The reader leaves the rest of a file that is too long in one line.
        let lines = &self.inventory.file.listing.lines;
        if lines.last().is_some_and(|last| last.to_string().trim_end().contains('\n')) {
            self.give_up(lines.len() as u32, "a file of so many lines".into());
        }
        let mut inventory = self.inventory;
        inventory.sections.iter_mut().for_each(Contents::close);
        inventory.bodies.iter_mut().for_each(Body::finish);
        for (_, mark, _) in inventory.sections.iter().flat_map(|section| &section.marks) {
            if let Mark::Value(_, value) = mark {
                inventory.named.extend(value.symbols().map(str::to_owned));
            }
        }
        // A label is exported by any name of a list, and only the first starts a function.
        let exported = inventory.attributes.iter().filter(|(_, (attributes, _))| attributes.binding.is_some());
        let inner = exported
            .filter(|(name, _)| inventory.labels.contains_key(*name) && !inventory.functions.contains_key(*name));
        inventory.named.extend(inner.map(|(name, _)| (*name).to_owned()));
        inventory.follow_assignments();
        inventory.find_rigid();
        inventory
    }
}
