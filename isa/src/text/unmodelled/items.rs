//! Sorts the items after a mnemonic into registers and other words.

use crate::text::operands::{integer, register, source, split};
use crate::{Class, Counter, Exact, ExactKind, Features, Flow, Opaque, Places, Register, Target, Ty, Unit, Unnamed};

pub(super) struct Items<'t> {
    pub all: Vec<&'t str>,
    /// The registers of each operand that names any. Only a list of image addresses has several.
    pub operands: Vec<Vec<Register>>,
    /// The modifiers, numbers and keywords.
    pub words: Vec<&'t str>,
}

impl<'t> Items<'t> {
    pub fn read(operands: &'t str, target: &Target) -> Option<Self> {
        let one = |text: &str| register(text).or_else(|| source(text, Ty::F32).ok()?.0.register());
        let mut items = Self { all: split(operands), operands: Vec::new(), words: Vec::new() };
        for &item in &items.all {
            match (item.strip_prefix('[').and_then(|list| list.strip_suffix(']')), one(item)) {
                (Some(list), _) => items.operands.push(split(list).into_iter().map(one).collect::<Option<_>>()?),
                // After the data, these are modifiers and no registers.
                (_, Some(register)) if items.operands.is_empty() || !["scc", "a16"].contains(&item) => {
                    items.operands.push(vec![register])
                }
                _ => items.words.push(item),
            }
        }
        let exists = |register: &Register| !register.is_accumulator() || target.has(Features::GFX90A);
        items.operands.iter().all(|list| !list.is_empty() && list.iter().all(exists)).then_some(items)
    }

    pub fn has(&self, word: &str) -> bool {
        self.words.contains(&word)
    }

    /// The number after `key:`, which is zero if the modifier is left out.
    pub fn number(&self, key: &str) -> Option<u32> {
        let value = self.words.iter().find_map(|word| word.strip_prefix(key)?.strip_prefix(':'));
        value.map_or(Some(0), |value| integer(value)?.try_into().ok())
    }

    /// The words whose key is not in this list.
    pub fn words_besides(&self, keys: &'static str) -> impl Iterator<Item = &'t str> {
        self.words.iter().copied().filter(move |word| !keys.split(' ').any(|key| word.split(':').next() == Some(key)))
    }

    /// The registers of the operands in this range.
    pub fn registers(&self, first: usize, count: usize) -> Vec<Register> {
        self.operands.iter().skip(first).take(count).flatten().copied().collect()
    }
}

/// An exact description, with no counters yet.
pub(super) fn exact(
    class: Class,
    kind: ExactKind,
    bytes: u32,
    mut reads: Vec<Register>,
    writes: Vec<Register>,
) -> Opaque {
    reads.retain(|register| !register.is_null());
    reads.extend((class != Class::Memory(Unit::Scalar)).then_some(Register::EXEC.spanning(2)));
    let changes_memory = if class == Class::Vector { Unnamed::empty() } else { Unnamed::MEMORY };
    Opaque {
        class,
        reads: Places { registers: reads, unnamed: Unnamed::MEMORY | Unnamed::HARDWARE },
        writes: Places { registers: writes, unnamed: changes_memory },
        counters: Vec::new(),
        flow: Flow::Next,
        symbols: Vec::new(),
        exact: Some(Exact { kind, bytes, waits: Vec::new(), merges: false }),
    }
}

impl Opaque {
    pub(super) fn counted_by(self, counters: impl IntoIterator<Item = Counter>) -> Self {
        Self { counters: counters.into_iter().collect(), ..self }
    }

    pub(super) fn merging(self, merges: bool) -> Self {
        Self { exact: self.exact.map(|exact| Exact { merges, ..exact }), ..self }
    }

    pub(super) fn waiting(self, waits: Vec<(Counter, u32)>) -> Self {
        Self { exact: self.exact.map(|exact| Exact { waits, ..exact }), ..self }
    }
}
