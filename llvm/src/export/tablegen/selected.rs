//! Functions as instruction selection leaves them, and the places in them that have the instructions of an example.

use crate::words::is_among;
use itertools::Itertools;
use std::collections::{BTreeMap, HashMap, HashSet};

/// The first pass after instruction selection.
const AFTER_SELECTION: &str = "si-fix-sgpr-copies";

/// The second words of the opcodes whose two sources may change places.
const COMMUTATIVE: &str = "ADD AND OR XOR XNOR MUL MIN MAX";

/// The flags that make llc print MIR after selection.
pub fn to_selection() -> Vec<String> {
    vec![format!("-stop-before={AFTER_SELECTION}"), "-simplify-mir".into()]
}

/// The flags that make llc go on from there.
pub fn from_selection() -> Vec<String> {
    vec!["-x=mir".into(), format!("-start-before={AFTER_SELECTION}")]
}

struct Instruction {
    line: usize,
    block: usize,
    /// Its first result, with the class.
    result: String,
    opcode: String,
    /// The explicit operands, without their flags.
    operands: Vec<String>,
}

/// One function of llc's MIR.
#[derive(Default)]
pub struct Selected {
    pub name: String,
    /// The instruction that writes each register.
    definitions: HashMap<String, Instruction>,
    /// The registers that each opcode writes, in the order of the text.
    by_opcode: HashMap<String, Vec<String>>,
    uses: HashMap<String, usize>,
}

/// One match of an example.
#[derive(Clone, Default)]
pub struct Place<'s> {
    /// The line of the root in the file, and the result that it has there.
    pub line: usize,
    pub result: &'s str,
    /// The operand for each word of the example's parameters.
    pub words: BTreeMap<usize, &'s str>,
    /// The register that matches each of the example's.
    inner: HashMap<String, &'s str>,
}

/// The virtual registers that a text names.
pub fn registers_in(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|letter: char| letter != '%' && !letter.is_ascii_alphanumeric());
    words.filter(|word| word.strip_prefix('%').is_some_and(|number| number.parse::<u32>().is_ok()))
}

impl Selected {
    pub fn read(mir: &str) -> Vec<Self> {
        let (mut all, mut block) = (Vec::<Self>::new(), 0);
        for (line, text) in mir.lines().enumerate() {
            if let Some(name) = text.strip_prefix("name:") {
                all.push(Self { name: name.trim().trim_matches(['\'', '"']).into(), ..Self::default() });
            } else if text.starts_with("  bb.") {
                block += 1;
            } else if let Some(function) = all.last_mut().filter(|_| text.starts_with("    ")) {
                function.add(text.trim(), line, block);
            }
        }
        all
    }

    fn add(&mut self, text: &str, line: usize, block: usize) {
        let (results, rest) = text.split_once(" = ").unwrap_or(("", text));
        registers_in(rest).for_each(|register| *self.uses.entry(register.into()).or_default() += 1);
        let Some(result) = results.split([' ', ',']).find(|word| word.starts_with(['%', '$'])) else { return };
        let mut words = rest.split(' ').skip_while(|flag| flag.starts_with(char::is_lowercase));
        let (register, opcode) = (result.split(':').next().unwrap_or(result), words.next().unwrap_or_default());
        let explicit = words.take_while(|word| !word.starts_with("implicit") && !word.starts_with("debug-"));
        let operands = explicit.filter(|word| *word != "killed").map(|word| word.trim_end_matches(',').into());
        let instruction =
            Instruction { line, block, result: result.into(), opcode: opcode.into(), operands: operands.collect() };
        self.by_opcode.entry(opcode.into()).or_default().push(register.into());
        self.definitions.insert(register.into(), instruction);
    }

    /// The operand under any copies of whole virtual registers.
    fn uncopied<'s>(&'s self, mut operand: &'s str) -> &'s str {
        while let Some(copy) = self.definitions.get(operand).filter(|it| it.opcode == "COPY")
            && let Some(source) = copy.operands.first().filter(|source| self.definitions.contains_key(*source))
            && source.starts_with('%')
        {
            operand = source;
        }
        operand
    }

    /// The register that an example returns, if one holds all of its result.
    fn root(&self) -> Option<&str> {
        let returned = |word| ["$vgpr", "$sgpr"].iter().find_map(|bank| self.definitions.get(&format!("{bank}{word}")));
        let root = self.uncopied(returned(0).filter(|_| returned(1).is_none())?.operands.first()?);
        // A shader passes its result through a vector register.
        match self.definitions.get(root)? {
            passing if passing.opcode == "V_READFIRSTLANE_B32" => Some(self.uncopied(passing.operands.first()?)),
            _ => Some(root),
        }
    }

    /// The word of the parameters that an instruction of an example copies.
    fn word(instruction: &Instruction) -> Option<usize> {
        let source = instruction.operands.first().filter(|_| instruction.opcode == "COPY")?;
        source.strip_prefix('$')?.get(4..)?.parse().ok()
    }

    /// Each way in which this function's operand `given` is computed as the example's `wanted` is.
    fn matches<'s>(
        &'s self,
        example: &'s Self,
        [wanted, given]: [&'s str; 2],
        block: usize,
        mut place: Place<'s>,
    ) -> Vec<Place<'s>> {
        let (wanted, given) = (example.uncopied(wanted), self.uncopied(given));
        let Some(shape) = example.definitions.get(wanted) else {
            return match (wanted.split_once('.').filter(|_| wanted.starts_with('%')), given.split_once('.')) {
                (Some((wanted, part)), Some((given, same))) if part == same => {
                    self.matches(example, [wanted, given], block, place)
                }
                _ => Vec::from_iter((wanted == given).then_some(place)),
            };
        };
        if let Some(word) = Self::word(shape) {
            return Vec::from_iter(
                (self.is_value(given) && *place.words.entry(word).or_insert(given) == given).then_some(place),
            );
        }
        let is_alike = |it: &&Instruction| (&it.opcode, it.operands.len()) == (&shape.opcode, shape.operands.len());
        let Some(instruction) = self.definitions.get(given).filter(is_alike) else { return Vec::new() };
        let sources = shape.operands.iter().positions(|operand| example.is_value(operand)).collect_vec();
        if sources.is_empty() {
            return Vec::from_iter((instruction.operands == shape.operands).then_some(place));
        }
        let is_shared = !place.inner.is_empty() && self.uses.get(given) > example.uses.get(wanted);
        match place.inner.insert(wanted.into(), given) {
            Some(earlier) => return Vec::from_iter((earlier == given).then_some(place)),
            None if is_shared || instruction.block != block => return Vec::new(),
            None => {}
        }
        let mut orders = vec![instruction.operands.iter().collect_vec()];
        if let [first, second] = sources[..]
            && shape.opcode.split('_').nth(1).is_some_and(|stem| is_among(stem, COMMUTATIVE))
        {
            orders.push(orders[0].clone());
            orders[1].swap(first, second);
        }
        let in_order = |order: Vec<&'s String>| {
            shape.operands.iter().zip(order).fold(vec![place.clone()], |places, (wanted, given)| {
                places.into_iter().flat_map(|place| self.matches(example, [wanted, given], block, place)).collect()
            })
        };
        orders.into_iter().flat_map(in_order).collect()
    }

    fn is_value(&self, operand: &str) -> bool {
        registers_in(operand).any(|register| self.definitions.contains_key(register))
    }

    /// The places that have the example's instructions, from the last one up as in selection.
    pub fn places<'s>(&'s self, example: &'s Self) -> Vec<Place<'s>> {
        let Some((root, shape)) = example.root().and_then(|root| Some((root, example.definitions.get(root)?))) else {
            return Vec::new();
        };
        let (mut places, mut covered) = (Vec::new(), HashSet::new());
        for register in self.by_opcode.get(&shape.opcode).into_iter().flatten().rev() {
            let Instruction { line, block, result, .. } = &self.definitions[register];
            if register.starts_with('%') && self.uncopied(register) == register && !covered.contains(register.as_str())
            {
                let start = Place { line: *line, result, ..Place::default() };
                let place = self.matches(example, [root, register], *block, start).pop();
                covered.extend(place.iter().flat_map(|place| place.inner.values().copied()));
                places.extend(place);
            }
        }
        places
    }
}
