//! An opcode: a row of the tables, and its meaning in each domain.

use crate::{
    Family, Features, FloatUnit, Inputs, Meaning, OpcodeId, Outputs, Predicate, Row, Target, Traits, Visitor,
    visit_meanings,
};
use lanesmith_bits::{Bv, Known, Term, Word};
use rustc_hash::FxHashMap;
use std::fmt;
use std::sync::LazyLock;

#[derive(Clone, Copy)]
struct Functions {
    concrete: fn(Inputs<Bv>) -> Outputs<Bv>,
    partial: fn(Inputs<Known>) -> Outputs<Known>,
    symbolic: for<'p> fn(Inputs<Term<'p>>) -> Outputs<Term<'p>>,
}

/// The domains for which every opcode is compiled in advance.
pub trait Domain: Word {
    fn run(opcode: &Opcode, inputs: Inputs<Self>) -> Outputs<Self>;
}

macro_rules! domains {
    ($($domain:ty => $function:ident),*) => {$(
        impl Domain for $domain {
            fn run(opcode: &Opcode, inputs: Inputs<Self>) -> Outputs<Self> {
                (opcode.functions.$function)(inputs)
            }
        }
    )*};
}
domains!(Bv => concrete, Known => partial, Term<'_> => symbolic);

pub struct Opcode {
    /// The row's handle in [`op`](crate::op). The comparisons of one type share it.
    pub id: OpcodeId,
    /// The opcode's name in rule tables on every processor, which is its gfx9 mnemonic if it has one.
    pub name: String,
    pub row: Row,
    /// The row's index in the order of [`visit_meanings`].
    pub meaning: usize,
    pub(crate) predicate: u8,
    /// The name from gfx11 on of a float comparison that always holds.
    renamed: Option<String>,
    functions: Functions,
}

#[derive(Default)]
struct Collector {
    opcodes: Vec<Opcode>,
    meanings: usize,
}

impl Visitor for Collector {
    fn visit<M: Meaning>(&mut self) {
        let functions = Functions { concrete: M::of, partial: M::of, symbolic: |inputs| M::of(inputs) };
        let opcode = |name: String, predicate| Opcode {
            id: OpcodeId::of(M::NAME),
            renamed: name.contains("_tru_").then(|| name.replace("_tru_", "_t_")),
            name,
            row: M::ROW,
            meaning: self.meanings,
            predicate,
            functions,
        };
        let (stem, ty) = M::NAME.rsplit_once('_').unwrap_or_default();
        let variants =
            M::ROW.predicates.iter().map(|(name, predicate)| opcode(format!("{stem}_{name}_{ty}"), *predicate));
        self.opcodes.extend(variants.chain(M::ROW.predicates.is_empty().then(|| opcode(M::NAME.into(), 0))));
        self.meanings += 1;
    }
}

static ALL: LazyLock<Vec<Opcode>> = LazyLock::new(|| {
    let mut collector = Collector::default();
    visit_meanings(&mut collector);
    collector.opcodes
});

/// The opcodes that each name stands for on some processor.
static BY_SPELLING: LazyLock<FxHashMap<&str, Vec<&Opcode>>> = LazyLock::new(|| {
    let mut index = FxHashMap::<_, Vec<_>>::default();
    for opcode in ALL.iter() {
        opcode.spellings().for_each(|(_, name)| index.entry(name).or_default().push(opcode));
    }
    index
});

/// The opcodes of each row, one for each predicate.
static BY_ID: LazyLock<FxHashMap<OpcodeId, &[Opcode]>> =
    LazyLock::new(|| ALL.chunk_by(|a, b| a.meaning == b.meaning).map(|row| (row[0].id, row)).collect());

impl OpcodeId {
    /// The opcode of a row without predicates. For a comparison, use [`comparing`](Self::comparing).
    pub fn opcode(self) -> &'static Opcode {
        let opcodes = BY_ID[&self];
        assert_eq!(opcodes.len(), 1, "a comparison needs its predicate");
        &opcodes[0]
    }

    /// The comparison of this row's type that has the predicate. Panics if the row has none such.
    pub fn comparing(self, predicate: Predicate) -> &'static Opcode {
        BY_ID[&self].iter().find(|opcode| opcode.predicate == predicate as u8).expect("the row has this predicate")
    }
}

impl Opcode {
    pub fn all() -> &'static [Opcode] {
        &ALL
    }

    /// Finds an opcode by its name in rule tables. Only the rule parser needs this; code uses the handles in [`op`](crate::op).
    pub fn named(name: &str) -> Option<&'static Opcode> {
        BY_SPELLING.get(name)?.iter().copied().find(|opcode| opcode.name == name)
    }

    /// Finds an opcode by its mnemonic on `target`. From gfx11 on, the names of gfx10 work too.
    pub fn spelled(name: &str, target: &Target) -> Option<&'static Opcode> {
        let present = || BY_SPELLING.get(name).into_iter().flatten().copied().filter(|opcode| opcode.exists_on(target));
        let is_alias = |opcode: &&Opcode| {
            opcode.spelling_on(Features::GFX10) == name || opcode.row.spellings.contains(&(Features::empty(), name))
        };
        present()
            .find(|opcode| opcode.spelling(target) == name)
            .or_else(|| present().find(is_alias).filter(|_| target.has(Features::GFX11_UP)))
    }

    /// The opcode that this one's mnemonic stands for with SDWA.
    pub(crate) fn with_sdwa(&'static self, target: &Target) -> &'static Opcode {
        let mut namesakes = BY_SPELLING.get(self.spelling(target)).into_iter().flatten().copied();
        namesakes.find(|other| other.row.is(Traits::ONLY_SDWA) && other.exists_on(target)).unwrap_or(self)
    }

    pub(crate) fn is_spelled_anywhere(name: &str) -> bool {
        BY_SPELLING.contains_key(name)
    }

    fn spellings(&self) -> impl DoubleEndedIterator<Item = (Features, &str)> {
        let renamed = (Features::GFX11_UP, self.renamed.as_deref().unwrap_or(""));
        [(Features::ANY, self.name.as_str()), renamed]
            .into_iter()
            .chain(self.row.spellings)
            .filter(|(_, name)| !name.is_empty())
    }

    pub fn spelling(&self, target: &Target) -> &str {
        self.spelling_on(target.features())
    }

    fn spelling_on(&self, features: Features) -> &str {
        self.spellings().rfind(|(on, _)| features.intersects(*on)).map_or(&self.name, |(_, name)| name)
    }

    pub fn exists_on(&self, target: &Target) -> bool {
        let dropped = || {
            let narrow_integer = self.row.sources[0] == crate::Ty::I16;
            target.has(if narrow_integer { Features::GFX10_UP } else { Features::GFX12 })
        };
        // Code for this generic processor runs on gfx942 and gfx950, whose small floats differ.
        let is_ambiguous = self.row.is(Traits::SMALL_FLOATS) && target.name() == "gfx9-4-generic";
        let is_excepted = target.has(self.row.except) || is_ambiguous || self.is_constant_comparison() && dropped();
        target.has(self.row.on) && !is_excepted
    }

    /// Whether it is a comparison that always or never holds.
    pub fn is_constant_comparison(&self) -> bool {
        let always = if self.row.sources[0].format().is_some() { 15 } else { 7 };
        !self.row.predicates.is_empty() && (self.predicate == 0 || self.predicate == always)
    }

    pub fn mode(&self, target: &Target) -> FloatUnit {
        let obeys = !(self.row.is(Traits::EXTREMUM) && target.has(Features::GFX8));
        FloatUnit {
            mode: if obeys { target.mode } else { target.mode.flushing(false) },
            quiets: target.quiets_nans(),
            // See `effective_omod` in rocjitsu's `fp_mode.h`.
            always_scales: target.has(Features::GFX12),
            as_measured: target.has(self.row.measured_on),
            nominal: false,
            coarse: false,
        }
    }

    pub fn family(&self, target: &Target) -> Family {
        if target.has(self.row.vop3_only_on) { Family::Vop3 } else { self.row.family }
    }

    /// The opcode that gives the same result with the first two sources swapped.
    pub fn swapped(&'static self) -> Option<&'static Opcode> {
        if !self.row.predicates.is_empty() {
            let mirrored = self.predicate & !5 | (self.predicate & 1) << 2 | (self.predicate & 4) >> 2;
            return BY_ID[&self.id].iter().find(|other| other.predicate == mirrored);
        }
        if self.row.is(Traits::COMMUTES) { Some(self) } else { self.row.mirror.map(OpcodeId::opcode) }
    }
}

impl PartialEq for Opcode {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Eq for Opcode {}

impl std::hash::Hash for Opcode {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.meaning, self.predicate).hash(state);
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.name)
    }
}
