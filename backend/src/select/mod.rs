//! Instruction selection: covers the word graph with rules at the least cost.
//!
//! A need is a term in a register bank. Its alternatives are the rules that match the term or another spelling of it,
//! and a copy from the neighbouring bank.

mod cover;
mod emit;
mod steps;
mod users;

use crate::code::Code;
use crate::error::CodegenError;
use crate::finish::{FormKey, merge_halves};
use crate::frame::Frame;
use crate::legalise::{Graph, Source};
use crate::stack::with_enough_stack;
use cover::{Alternative, Alternatives, Cover, Id, Kind};
use itertools::Itertools;
use lanesmith_bits::{Op, Term, Word};
use lanesmith_isa::{Cost, CostModel, Modifiers, OpcodeId, op};
use lanesmith_patterns::{Bank, Index, Lowering, Rule, Sequence, Step, Value};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};
use users::Users;

type Need<'w> = (Term<'w>, Bank);
/// Source modifiers, and the term to which they are applied.
type Views<'w> = SmallVec<[(Modifiers, Term<'w>); 2]>;

/// The most nested expansions of terms that rules built. A deeper chain is taken to be endless.
const MAX_EXPANSIONS: u32 = 64;
/// The extra cost of uniform work on the vector unit, which keeps such work on the scalar unit where possible.
const VECTOR_SURCHARGE: f32 = 2.0;

#[derive(Clone, Copy)]
enum State {
    /// The need is being expanded, at this depth. Rules can lead back to it.
    Open(usize),
    Done(Option<Id>),
}

/// The choices that the selector cannot make by its own estimates.
#[derive(Clone, Copy)]
pub(crate) struct Tactics {
    pub model: CostModel,
    /// Whether to expect a copy for each step that overwrites one of its operands, and for each word that goes from one
    /// pair into another.
    pub avoids_copies: bool,
}

pub(crate) struct Covered<'a, 'w> {
    pub code: Code,
    /// For each operation, the rule that gave it.
    pub rules: Vec<Option<&'a Rule>>,
    /// Every term for which rules were sought.
    pub examined: Vec<Term<'w>>,
}

struct Selector<'a, 'w> {
    graph: &'a Graph<'w>,
    frame: &'a Frame,
    index: &'a Index<'a>,
    tactics: Tactics,
    /// The conditions that rules may take to be false.
    promises: &'a [Term<'w>],
    users: Users,
    cover: Cover<'a>,
    /// The node of each need without a copy between banks, and the node that allows one.
    direct: FxHashMap<Need<'w>, State>,
    copied: FxHashMap<Need<'w>, Id>,
    steps: FxHashMap<(FormKey, [u64; 4]), Option<Id>>,
    copies: FxHashMap<(Value, Bank), Id>,
    views: FxHashMap<(Term<'w>, bool), Views<'w>>,
    depth: usize,
    /// The least depth of an open need that a rule has led back to.
    reentered: usize,
    expansions: u32,
}

pub(crate) fn select<'a, 'w>(
    graph: &'a Graph<'w>,
    frame: &'a Frame,
    index: &'a Index<'a>,
    tactics: Tactics,
) -> Result<Covered<'a, 'w>, CodegenError> {
    match select_trusting(graph, frame, index, tactics, &graph.promises)? {
        (covered, true) => Ok(covered),
        _ => Ok(select_trusting(graph, frame, index, tactics, &[])?.0),
    }
}

/// Also says whether each root relies only on its own promises.
fn select_trusting<'a, 'w>(
    graph: &'a Graph<'w>,
    frame: &'a Frame,
    index: &'a Index<'a>,
    tactics: Tactics,
    promises: &'a [Term<'w>],
) -> Result<(Covered<'a, 'w>, bool), CodegenError> {
    let file = |register: &lanesmith_isa::Register| if register.is_vector() { Bank::Vector } else { Bank::Scalar };
    let mut roots: Vec<Need> = graph.outputs.iter().copied().zip(frame.outputs.iter().map(file)).collect();
    for transfer in &graph.transfers {
        let others = transfer.index.iter().chain(&transfer.data).map(|&term| (term, transfer.shape.bank()));
        roots.extend(transfer.base.map(|base| (base, Bank::Scalar)).into_iter().chain(others));
    }
    let users = Users::new(graph, roots.iter().map(|(term, _)| *term).collect());
    let (cover, direct, copied, steps, copies, views, depth, expansions) = Default::default();
    let reentered = usize::MAX;
    let mut selector = Selector {
        graph,
        frame,
        index,
        tactics,
        promises,
        users,
        cover,
        direct,
        copied,
        steps,
        copies,
        views,
        depth,
        reentered,
        expansions,
    };
    let expected = 2 * selector.users.terms();
    selector.cover.nodes.reserve(2 * expected);
    selector.direct.reserve(expected);
    selector.steps.reserve(expected);
    let ids = roots.iter().map(|&need| selector.need(need).ok_or_else(|| selector.diagnose(need.0)));
    let ids: Vec<_> = ids.try_collect()?;
    selector.cover.refine(&ids);
    let (mut code, rules) = emit::emit(&selector.cover, &graph.transfers, &ids, graph.outputs.len());
    merge_halves(&mut code, frame);
    let (relied, promised) = (selector.cover.promises(), graph.promised.iter().chain(std::iter::repeat(&0)));
    let is_sound = ids.iter().zip(promised).all(|(&id, promised)| relied[id as usize] & !promised == 0);
    let examined = selector.direct.keys().map(|(term, _)| *term).chain(selector.views.keys().map(|(term, _)| *term));
    Ok((Covered { code, rules, examined: examined.collect() }, is_sound))
}

fn words_of(id: Id, term: Term) -> [Value; 2] {
    [Value::Input(2 * id), if term.width() > 32 { Value::Input(2 * id + 1) } else { Value::Undefined }]
}

/// One word of a constant. The bits above a narrow one are free, so a small negative number is sign-extended to an
/// inline constant.
fn word_of(constant: lanesmith_bits::Bv, word: u32) -> Value {
    let is_small = constant.width() < 32 && (-16..0).contains(&constant.signed());
    Value::Constant(if is_small { constant.signed() as u32 } else { (constant.bits() >> (32 * word)) as u32 })
}

/// The bank in which a rule's result ends, unless that is an operand's.
fn bank_of(lowering: &Lowering) -> Option<Bank> {
    let Sequence { steps, outputs } = &lowering.sequence;
    outputs.iter().find_map(|&output| Some(steps[output.step()?].bank_of(output)))
}

impl<'a, 'w> Selector<'a, 'w> {
    fn diagnose(&mut self, root: Term<'w>) -> CodegenError {
        let stuck =
            Term::reachable(&[root]).into_iter().find(|&node| self.operand(node, None).is_none()).unwrap_or(root);
        if let Some(&spelling) = self.graph.given_spellings(stuck).first().filter(|_| stuck.variable().is_some()) {
            return self.diagnose(spelling);
        }
        let widths = stuck.operands().iter().map(|operand| operand.width()).collect();
        CodegenError::NoRule { op: stuck.op(), widths, processor: self.frame.target.name() }
    }

    fn weight(&self, cost: Cost) -> f32 {
        let [first, second, third] =
            self.tactics.model.rank(Cost { bytes: cost.bytes / 4, ..cost }).map(|part| part as f32);
        first + second / 32.0 + third / 1024.0
    }

    fn spellings(&self, term: Term<'w>) -> SmallVec<[Term<'w>; 4]> {
        self.graph.spellings(term, |inner| self.users.of(inner) == 1)
    }

    fn add_need(&mut self, (term, bank): Need<'w>, kind: Kind<'a>, alternatives: Alternatives) -> Id {
        // There is one SCC, so each reader may have it computed afresh.
        self.cover.add(kind, bank, 0.0, if bank == Bank::Scc { 1 } else { self.users.expected(term) }, alternatives)
    }

    /// The alternative that only forwards another need.
    fn alias(&self, id: Id, term: Term<'w>) -> Alternative {
        Alternative { outputs: words_of(id, term), children: smallvec![id], flow: self.cover[id].flow(), promises: 0 }
    }

    /// A term in a bank, with a copy from the neighbouring bank if that helps.
    fn need(&mut self, need @ (term, bank): Need<'w>) -> Option<Id> {
        if let Some(&id) = self.copied.get(&need) {
            return Some(id);
        }
        let direct = self.direct(need);
        let from = match bank {
            _ if term.value().is_some() && direct.is_some() => return direct,
            Bank::Vector => Bank::Scalar,
            Bank::Scalar => Bank::Vector,
            Bank::Mask => Bank::Scc,
            Bank::Scc => Bank::Mask,
        };
        let Some(other) = self.direct((term, from)) else { return direct };
        let mut alternative = self.copy_from(words_of(other, term), other, bank)?;
        // The term's users share the result of the copy, so they do not also share its source.
        alternative.flow += self.cover[other].flow() * (1.0 - 1.0 / self.cover[other].share);
        let alternatives = direct.map(|id| self.alias(id, term)).into_iter().chain([alternative]).collect();
        let id = self.add_need(need, Kind::Need, alternatives);
        self.copied.insert(need, id);
        Some(id)
    }

    fn copy_from(&mut self, mut words: [Value; 2], from: Id, bank: Bank) -> Option<Alternative> {
        let (target, mut children) = (self.frame.target, smallvec![from]);
        let step = |opcode: OpcodeId, sources: &[Value]| Step::new(opcode.form(&target), sources);
        for word in words.iter_mut().filter(|word| **word != Value::Undefined) {
            let step = match bank {
                // The allocator copies to a vector register when it has to.
                Bank::Vector => {
                    children.push(self.copy(*word, bank));
                    continue;
                }
                Bank::Scalar => step(op::v_readfirstlane_b32, &[*word]),
                Bank::Mask => {
                    let opcode = if target.wave_size() == 32 { op::s_cselect_b32 } else { op::s_cselect_b64 };
                    Step {
                        on_masks: true,
                        flag: *word,
                        ..step(opcode, &[Value::Constant(u32::MAX), Value::Constant(0)])
                    }
                }
                Bank::Scc => {
                    let opcode = if target.wave_size() == 32 { op::s_and_b32 } else { op::s_and_b64 };
                    Step { on_masks: true, ..step(opcode, &[*word, Value::Exec]) }
                }
            };
            let is_surcharged = matches!(bank, Bank::Scalar | Bank::Scc);
            let id = self.step(step, None, if is_surcharged { VECTOR_SURCHARGE } else { 0.0 })?;
            children.push(id);
            *word = if bank == Bank::Scc { Value::Flag(id) } else { Value::Word(id, 0) };
        }
        Some(self.cover.alternative(words, children))
    }

    /// An operand in a bank. Without a bank, in whichever is cheaper of those that a vector instruction reads.
    fn operand(&mut self, term: Term<'w>, bank: Option<Bank>) -> Option<Id> {
        match bank.or((term.width() == 1).then_some(Bank::Mask)) {
            Some(Bank::Scalar | Bank::Scc) if term.is_per_lane() => None,
            Some(bank) => self.need((term, bank)),
            None if term.is_per_lane() => self.direct((term, Bank::Vector)),
            None => match self.direct((term, Bank::Scalar)) {
                Some(scalar) if self.cover[scalar].flow() <= VECTOR_SURCHARGE + 1.0 => Some(scalar),
                scalar => {
                    let flow = |id: Id| self.cover[id].flow();
                    let limit = scalar.map_or(f32::INFINITY, flow) - VECTOR_SURCHARGE;
                    self.direct((term, Bank::Vector)).filter(|&vector| self.cover[vector].flow() < limit).or(scalar)
                }
            },
        }
    }

    fn direct(&mut self, need @ (term, bank): Need<'w>) -> Option<Id> {
        if term.is_per_lane() && matches!(bank, Bank::Scalar | Bank::Scc) {
            return None;
        }
        match self.direct.get(&need) {
            Some(&State::Done(id)) => return id,
            Some(&State::Open(depth)) => {
                self.reentered = self.reentered.min(depth);
                return None;
            }
            None if self.expansions > MAX_EXPANSIONS => return None,
            None => self.direct.insert(need, State::Open(self.depth)),
        };
        let (reentered, outer) = (std::mem::replace(&mut self.reentered, usize::MAX), self.expansions);
        self.expansions = if self.users.of(term) > 0 { 0 } else { outer + 1 };
        self.depth += 1;
        let id = with_enough_stack(|| self.expand(need));
        (self.depth, self.expansions) = (self.depth - 1, outer);
        // A need that fails only because it leads back to an open one may be met once that is done.
        if id.is_some() || self.reentered >= self.depth {
            self.direct.insert(need, State::Done(id));
        } else {
            self.direct.remove(&need);
        }
        self.reentered = self.reentered.min(reentered);
        id
    }

    fn expand(&mut self, need @ (term, bank): Need<'w>) -> Option<Id> {
        let (graph, index, mut alternatives) = (self.graph, self.index, Alternatives::new());
        let leaf = |outputs| smallvec![Alternative { outputs, ..Alternative::default() }];
        if let Some(value) = term.value().filter(|_| term.width() > 1) {
            return Some(self.add_need(need, Kind::Need, leaf([0, 1].map(|word| word_of(value, word)))));
        }
        if graph.is_undefined(term) {
            return Some(self.add_need(need, Kind::Need, leaf([Value::Undefined; 2])));
        }
        let is_in_bank = term.is_per_lane() == (bank == Bank::Vector);
        match graph.sources.get(&term) {
            Some(&Source::Input(index)) => {
                return is_in_bank.then(|| self.add_need(need, Kind::Input(index), alternatives));
            }
            Some(&Source::Loaded(index, word)) => {
                return is_in_bank.then(|| self.add_need(need, Kind::Loaded(index, word), alternatives));
            }
            Some(Source::Call(step, operands)) => self.call(*step, operands, need, &mut alternatives),
            None => alternatives.extend(self.renaming(need)),
        }
        let fits = |lowering: &Lowering| {
            lowering.view.is_none() && bank_of(lowering).is_none_or(|result_bank| result_bank == bank)
        };
        for found in index.matches_where(term, graph.undefined, self.promises, fits) {
            let count = alternatives.len();
            self.apply(&found.lowering.sequence, &found.operands, Some(found.rule), bank, &mut alternatives);
            alternatives[count..].iter_mut().for_each(|alternative| alternative.promises = found.promises);
        }
        // A lane that was met on the way to its own pair could not be taken from that pair.
        let mut lanes = Vec::from_iter(graph.lanes_of(term).into_iter().flatten().map(|lane| (lane, bank)));
        lanes.retain(|lane| !self.direct.contains_key(lane));
        self.direct.extend(lanes.iter().map(|&lane| (lane, State::Open(self.depth - 1))));
        for other in self.spellings(term) {
            alternatives.extend(self.direct((other, bank)).map(|id| self.alias(id, term)));
        }
        lanes.iter().for_each(|lane| _ = self.direct.remove(lane));
        (!alternatives.is_empty()).then(|| self.add_need(need, Kind::Need, alternatives))
    }

    /// The alternative without instructions for a term that only splits or joins registers.
    fn renaming(&mut self, (term, bank): Need<'w>) -> Option<Alternative> {
        match term.op() {
            Op::Extract(low @ (0 | 32)) if term.width() > 1 => {
                let whole = self.direct((term.operand(0), bank))?;
                Some(
                    self.cover.alternative(
                        [Value::Input(2 * whole + u32::from(low / 32)), Value::Undefined],
                        smallvec![whole],
                    ),
                )
            }
            Op::Concat if self.graph.is_undefined(term.operand(0)) && term.width() <= 32 => {
                let low = self.direct((term.operand(1), bank))?;
                Some(self.cover.alternative(words_of(low, term), smallvec![low]))
            }
            Op::Concat if term.width() == 64 && term.operand(0).width() == 32 => {
                let (mut words, mut children) = ([Value::Undefined; 2], SmallVec::new());
                for (word, part) in words.iter_mut().zip(term.operands().into_iter().rev()) {
                    let id = self.need((part, bank))?;
                    *word = Value::Input(2 * id);
                    children.push(id);
                    children.extend(part.value().map(|value| self.copy(word_of(value, 0), bank)));
                    let moves = self.tactics.avoids_copies && part.as_field().0.width() == 64;
                    children.extend(moves.then(|| self.copy(Value::Input(2 * id), bank)));
                }
                Some(self.cover.alternative(words, children))
            }
            _ => None,
        }
    }
}
