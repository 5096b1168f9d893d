//! Splits a discovery into the smallest rules that explain it.
//!
//! Where an instruction computes a value that the pattern has too, the discovery splits into a rule for that value and
//! a rule for the rest. Each part of a pattern that the instructions do not look into becomes a placeholder.

use super::draft::{Draft, Seed};
use super::trial::{Evaluator, Trial, sample, with_plain_nans};
use crate::discovery::Discovery;
use crate::facts::Facts;
use crate::pattern::{MAX_NODES, appearances};
use itertools::Itertools;
use lanesmith_bits::{Bv, Level, Op, Pool, Role, Sampler, Term, Word};
use lanesmith_isa::{Machine, Modifiers, Target, Traits, Wave};
use lanesmith_patterns::{Dag, Lowering, Placeholder, Sequence, Value};
use rustc_hash::FxHashMap;

const SAMPLES: usize = 192;

/// A node of the pattern, and the steps that compute it from the operands.
#[derive(Clone)]
struct Piece<'p> {
    root: Term<'p>,
    operands: Vec<Term<'p>>,
    sequence: Sequence,
}

struct Splitter<'p> {
    target: Target,
    inputs: Vec<Term<'p>>,
    /// The operations of the pattern, with each 64-bit operation as its two words.
    nodes: Vec<Term<'p>>,
    /// The term that each value of the sequence holds.
    values: FxHashMap<Value, Term<'p>>,
    /// By step and source, the term that a source reads through its modifiers.
    reads: FxHashMap<(usize, usize), Term<'p>>,
    /// The values of each of these terms on the samples.
    columns: FxHashMap<Term<'p>, Vec<Bv>>,
}

/// Drafts that pass the samples but are not proved. The whole discovery, at its most general, is one of them.
pub(super) fn drafts(discovery: &Discovery, target: &Target) -> Vec<Draft> {
    let Some(rule) = discovery.rule().ok().filter(|rule| rule.placeholders.len() == discovery.cone.leaves.len()) else {
        return Vec::new();
    };
    let Some(Lowering { sequence, .. }) = rule.lowering(target) else { return Vec::new() };
    let pool = Pool::new(Level::Folded);
    let inputs = discovery.cone.leaves.iter().map(|facts| facts.variable(&pool, 32)).collect_vec();
    let undefined = pool.variable("", 16, Role::UndefinedContents);
    let operands = rule.operands().iter().map(|operand| operand.term(&inputs, undefined)).collect();
    let whole = Piece { root: rule.source.term(&inputs, undefined), operands, sequence };
    let splitter = Splitter::new(&whole, inputs, target);
    let inner = Term::reachable(&[whole.root]).into_iter().filter(|&node| node != whole.root).filter_map(|root| {
        let outputs = splitter.computing(root)?;
        Some(Piece { root, sequence: Sequence { outputs, ..whole.sequence.clone() }, ..whole.clone() })
    });
    let mut pieces = vec![splitter.without_unread_words(whole.clone())];
    for piece in inner.chain([whole.clone()]).filter(|piece| splitter.holds(piece, &[])) {
        let cut = splitter.without_unread_words(splitter.cut(piece));
        pieces.extend([splitter.without_modifiers(cut.clone()), cut]);
    }
    let pieces = pieces.into_iter().unique_by(|piece| (piece.root, piece.sequence.clone()));
    pieces.filter_map(|piece| splitter.most_general(&piece)).collect()
}

fn words(term: Term) -> Vec<Term> {
    if term.width() == 64 { vec![term.low(32), term.high(32)] } else { vec![term] }
}

impl<'p> Piece<'p> {
    fn operand(&mut self, term: Term<'p>) -> Value {
        self.operands.push(term);
        Value::Input(2 * (self.operands.len() as u32 - 1))
    }
}

impl<'p> Splitter<'p> {
    fn new(whole: &Piece<'p>, inputs: Vec<Term<'p>>, target: &Target) -> Self {
        let (pool, steps) = (whole.root.pool(), &whole.sequence.steps);
        let mut outputs =
            steps.iter().flat_map(|step| step.uses()).chain(whole.sequence.outputs.clone()).unique().collect_vec();
        outputs.retain(|&value| value != Value::Undefined);
        let registers =
            whole.operands.iter().flat_map(|&operand| [operand.resize(32), operand.resize(64).high(32)]).collect_vec();
        let mut machine = Machine::new(pool, target, Wave::full(pool, target));
        let terms = Sequence { steps: steps.clone(), outputs: outputs.clone() }.evaluate(&mut machine, &registers);
        let values: FxHashMap<_, _> = outputs.into_iter().zip(with_plain_nans(&terms)).collect();
        let mut reads = FxHashMap::default();
        for (index, step) in steps.iter().enumerate().filter(|(_, step)| !step.form.opcode.row.is(Traits::MIXED)) {
            for (source, &ty) in step.form.opcode.row.sources.iter().enumerate() {
                let modifiers = step.form.sources[source];
                let raw = values.get(&step.sources[source][0]).filter(|_| ty.width() <= 32 && !ty.is_packed());
                let read = raw.filter(|_| modifiers != Modifiers::default()).map(|&raw| modifiers.read(raw, ty, false));
                reads.extend(read.map(|read| ((index, source), read)));
            }
        }
        let mut nodes = Term::reachable(&[whole.root]).into_iter().flat_map(words).unique().collect_vec();
        nodes.retain(|node| !node.operands().is_empty() && matches!(node.width(), 1 | 8 | 16 | 32));
        let watched = nodes.iter().chain(values.values()).chain(reads.values()).copied().collect_vec();
        let seeds = inputs.iter().map(|&input| Seed::Value(Facts::of(input))).collect_vec();
        let (mut evaluator, mut sampler) = (Evaluator::new(&inputs, &watched), Sampler::new(1).near(&[whole.root]));
        let mut columns = vec![Vec::new(); watched.len()];
        for _ in 0..SAMPLES {
            let point = sample(&seeds, &vec![32; seeds.len()], &mut sampler);
            columns.iter_mut().zip(evaluator.run(&point, &mut sampler)).for_each(|(column, value)| column.push(value));
        }
        Self { target: *target, inputs, nodes, values, reads, columns: watched.into_iter().zip(columns).collect() }
    }

    /// Whether a value of the machine holds the node in its low bits.
    fn shows(&self, value: Term<'p>, node: Term<'p>) -> bool {
        let (Some(held), Some(wanted)) = (self.columns.get(&value), self.columns.get(&node)) else { return false };
        let fits = node.width() <= value.width() && (node.width() == 1) == (value.width() == 1);
        fits && !wanted.iter().all_equal()
            && held.iter().zip(wanted).all(|(held, wanted)| held.low(node.width()) == *wanted)
    }

    /// The nodes that agree with a value on all samples, widest first.
    fn twins(&self, value: Term<'p>) -> Vec<Term<'p>> {
        let twins = self.nodes.iter().copied().filter(|&node| self.shows(value, node));
        twins.sorted_by_key(|node| (32 - node.width(), *node)).collect()
    }

    /// The results of steps that hold the words of a node.
    fn computing(&self, node: Term<'p>) -> Option<Vec<Value>> {
        let results = || self.values.iter().filter(|(value, _)| value.step().is_some());
        let holding = |word| results().filter(|(_, term)| self.shows(**term, word)).map(|(value, _)| *value).min();
        words(node).into_iter().map(holding).collect()
    }

    /// Replaces each step that computes a node of the pattern by an operand, which other rules will compute.
    fn cut(&self, mut piece: Piece<'p>) -> Piece<'p> {
        let below =
            Term::reachable(&[piece.root]).into_iter().filter(|&node| node != piece.root).flat_map(words).collect_vec();
        for (&value, &term) in self.values.iter().sorted_by_key(|(value, _)| std::cmp::Reverse((value.step(), **value)))
        {
            let is_live = value.step().is_some_and(|step| piece.sequence.cone(&piece.sequence.outputs)[step]);
            let twins = (is_live && !piece.sequence.outputs.contains(&value)).then(|| self.twins(term));
            let with = |twin| {
                let mut cut = piece.clone();
                let operand = cut.operand(twin);
                cut.sequence
                    .steps
                    .iter_mut()
                    .for_each(|step| *step = step.map(|used| if used == value { operand } else { used }));
                cut
            };
            let mut options = twins.into_iter().flatten().filter(|twin| below.contains(twin)).map(with);
            piece = options.find(|cut| self.holds(cut, &[])).unwrap_or(piece);
        }
        piece
    }

    /// Leaves the high word of a pair open where the result does not depend on it. The search puts any register there,
    /// which would cost a copy.
    fn without_unread_words(&self, mut piece: Piece<'p>) -> Piece<'p> {
        for (step, source) in (0..piece.sequence.steps.len()).cartesian_product(0..3) {
            let [low, high] = piece.sequence.steps[step].sources[source];
            let mut open = piece.clone();
            open.sequence.steps[step].sources[source][1] = Value::Undefined;
            let is_constant =
                |word| matches!(word, Value::Input(index) if piece.operands[index as usize / 2].value().is_some());
            if high != Value::Undefined && !is_constant(low) && self.holds(&open, &[]) {
                piece = open;
            }
        }
        piece
    }

    /// Replaces source modifiers by plain operands. The selector puts modifiers back where they fit.
    fn without_modifiers(&self, mut piece: Piece<'p>) -> Piece<'p> {
        let (below, live) = (Term::reachable(&[piece.root]), piece.sequence.cone(&piece.sequence.outputs));
        for (&(step, source), &read) in self.reads.iter().sorted().filter(|((step, _), _)| live[*step]) {
            let fits = |twin: &Term| twin.width() == read.width() && *twin != piece.root && below.contains(twin);
            let Some(twin) = self.twins(read).into_iter().find(fits) else { continue };
            let mut plain = piece.clone();
            plain.sequence.steps[step].sources[source][0] = plain.operand(twin);
            plain.sequence.steps[step].form.sources[source] = Modifiers::default();
            if plain.sequence.steps[step].form.is_encodable(&self.target) && self.holds(&plain, &[]) {
                piece = plain;
            }
        }
        piece
    }

    /// The draft with a placeholder for each largest part of the pattern whose insides do not matter.
    fn most_general(&self, piece: &Piece<'p>) -> Option<Draft> {
        let mut leaves = Vec::new();
        for node in Term::reachable(&[piece.root]).into_iter().rev().skip(1) {
            let is_word = !node.operands().is_empty() && matches!(node.width(), 1 | 8 | 16 | 32 | 64);
            let (whole, is_half) = (node.as_field().0, node.width() == 16 && node.as_field().0.width() == 32);
            let is_half = is_half && [whole.high(16), whole.low(16)].iter().all(|half| half.value().is_none());
            let options = [is_word.then(|| vec![node]), is_half.then(|| vec![whole.high(16), whole.low(16)])];
            let mut options = options.into_iter().flatten().map(|more| [leaves.clone(), more].concat());
            leaves = options.find(|leaves| self.holds(piece, leaves)).unwrap_or(leaves);
        }
        self.draft(piece, &leaves)
    }

    fn holds(&self, piece: &Piece<'p>, leaves: &[Term<'p>]) -> bool {
        self.draft(piece, leaves).is_some_and(|draft| Trial::new(draft.equation()).holds(&draft.seeds))
    }

    fn draft(&self, piece: &Piece<'p>, cuts: &[Term<'p>]) -> Option<Draft> {
        let dag = |term, leaves: &[Term<'p>]| Dag::of_term(term, leaves, &mut { MAX_NODES });
        let all = [cuts, &self.inputs].concat();
        let leaves = appearances(&dag(piece.root, &all)?).into_iter().map(|index| all[index]).collect_vec();
        let leaf = |term| leaves.iter().position(|&leaf| leaf == term).map(Dag::Placeholder);
        // An operand may be a word of a leaf, or be made of leaves that are its halves.
        let of_leaves = |operand: Term<'p>| {
            let word = |(index, &leaf): (usize, &Term<'p>)| {
                let low = 32 * words(leaf).iter().position(|&word| word == operand && leaf.width() == 64)?;
                Some(Dag::Node((Op::Extract(low as u8), 32), vec![Dag::Placeholder(index)]))
            };
            let narrow =
                || [16, 8].into_iter().filter(|&bits| bits < operand.width()).find_map(|bits| leaf(operand.low(bits)));
            if operand.width() != 32 {
                return narrow().filter(|_| operand.width() < 32);
            }
            leaves.iter().enumerate().find_map(word).or_else(|| match (leaf(operand.high(16)), leaf(operand.low(16))) {
                (Some(high), Some(low)) => Some(Dag::Node((Op::Concat, 32), vec![high, low])),
                _ => narrow(),
            })
        };
        let unbound = Dag::Placeholder(leaves.len());
        let spelled =
            |&operand: &Term<'p>| dag(operand, &leaves).or_else(|| of_leaves(operand)).unwrap_or(unbound.clone());
        let placeholder = |leaf: &Term| Placeholder { name: String::new(), width: leaf.width(), is_constant: false };
        let draft = Draft {
            placeholders: leaves.iter().map(placeholder).collect(),
            seeds: leaves.iter().map(|&leaf| Seed::Value(Facts::of(leaf))).collect(),
            source: dag(piece.root, &leaves)?,
            conditions: Vec::new(),
            operands: piece.operands.iter().map(spelled).collect(),
            lowering: Lowering { sequence: piece.sequence.clone(), view: None },
            target: self.target,
        };
        draft.tidied()
    }
}
