//! The hazards that are open at one point of a function, as a data-flow analysis.

use super::event::Event;
use super::finding::{Finding, Need, Padding};
use super::forwarding::Forwarding;
use super::kinds::Is;
use super::replay::SoftClause;
use super::scalar_writes::ScalarWrites;
use super::windows::Windows;
use crate::dataflow::Dataflow;
use crate::graph::{Graph, Node, Operation};
use crate::violation::{Mending, Violation};
use lanesmith_isa::{Fault, Features, Flow, Statement, Target, Wait};

/// The hazards that are open at one point of a function.
#[derive(Clone)]
pub struct Hazards {
    target: Target,
    /// Whether a jump through registers may be a long branch, and not a tail call.
    has_long_branches: bool,
    windows: Windows,
    clause: SoftClause,
    scalar_writes: Option<ScalarWrites>,
    forwarding: Option<Forwarding>,
}

fn event_of(statement: &Statement) -> Event<'_> {
    Event::of(Node { line: 0, operation: Operation::Modelled(statement) })
}

impl Hazards {
    /// The state on entry to code that the model of one lane can run, or that sets the float mode, without the rules
    /// about other instructions. A function that is called cannot know which registers its caller has read.
    pub fn new(target: &Target, is_called: bool) -> Self {
        Self::with_rules_for(Is::ONE_LANE | Is::SET_HARDWARE, target, is_called)
    }

    /// The state on entry to this function, whatever instructions it has.
    pub fn of_graph(graph: &Graph, target: &Target, is_called: bool) -> Self {
        let present = graph.nodes.iter().map(|&node| Event::of(node).kinds).collect();
        let has_long_branches = graph.blocks.iter().any(|block| {
            !block.successors.is_empty()
                && graph.nodes_of(block).last().is_some_and(|last| *last.flow() == Flow::Indirect)
        });
        let may_forward = target.has(Features::GFX11) && target.wave_size() == 64;
        let forwarding = may_forward.then(Forwarding::default);
        let clause = SoftClause::following_llc();
        Self { has_long_branches, clause, forwarding, ..Self::with_rules_for(present, target, is_called) }
    }

    fn with_rules_for(present: Is, target: &Target, is_called: bool) -> Self {
        Self {
            target: *target,
            has_long_branches: false,
            windows: Windows::new(target, present),
            clause: SoftClause::default(),
            scalar_writes: ScalarWrites::new(target, is_called),
            forwarding: None,
        }
    }

    /// The padding to put before the statement, which covers the hazards that are only suspected too.
    pub fn needed_before(&self, next: &Statement) -> Option<Statement> {
        self.first_padding(&self.findings(&event_of(next)))
    }

    /// One instruction waits for any number of ALU counters.
    fn first_padding(&self, findings: &[Finding]) -> Option<Statement> {
        let paddings = findings.iter().map(|finding| finding.padding);
        let Padding::AluWait(_) = paddings.clone().max()? else { return paddings.max()?.statement(&self.target) };
        let counter = |padding| if let Padding::AluWait(counter) = padding { Some(counter) } else { None };
        let mut counters: Vec<_> = paddings.filter_map(counter).collect();
        counters.sort_unstable();
        counters.dedup();
        Some(Statement::Wait(Wait::for_alu(&counters, &self.target)))
    }

    pub(super) fn findings(&self, later: &Event) -> Vec<Finding> {
        let mut findings = Vec::new();
        self.windows.find(later, &self.target, &mut findings);
        self.clause.find(later, &self.target, &mut findings);
        if let Some(scalar_writes) = &self.scalar_writes {
            let leaves = later.is(Is::LEAVES) && !(later.is(Is::JUMP) && self.has_long_branches);
            scalar_writes.find(later, leaves, &mut findings);
        }
        if let Some(forwarding) = &self.forwarding {
            forwarding.find(later, &mut findings);
        }
        findings.iter_mut().for_each(|finding| finding.need = finding.need.doubted_if(later.is(Is::UNKNOWN)));
        findings
    }

    pub(super) fn issue(&mut self, event: &Event) {
        self.windows.advance(event, &self.target);
        self.clause.advance(event, &self.target);
        if let Some(scalar_writes) = &mut self.scalar_writes {
            scalar_writes.advance(event, &self.target);
        }
        if let Some(forwarding) = &mut self.forwarding {
            forwarding.advance(event);
        }
    }

    fn pad(&mut self, padding: Padding) {
        match padding.statement(&self.target) {
            Some(statement) => self.issue(&event_of(&statement)),
            None => {
                let kinds = Is::VALU | Is::VECTOR_NOP.when(padding == Padding::VectorNop);
                self.issue(&Event { kinds, states: 1, ..Event::default() });
            }
        }
    }
}

impl Dataflow for Hazards {
    fn join(&mut self, other: &Self) -> bool {
        let scalar_writes = self.scalar_writes.as_mut().zip(other.scalar_writes.as_ref());
        let forwarding = self.forwarding.as_mut().zip(other.forwarding.as_ref());
        self.windows.join(&other.windows)
            | self.clause.join(&other.clause)
            | scalar_writes.is_some_and(|(known, new)| known.join(new))
            | forwarding.is_some_and(|(known, new)| known.join(new))
    }

    fn advance(&mut self, node: Node) {
        self.issue(&Event::of(node));
    }

    fn check(&self, node: Node) -> Result<(), Fault> {
        let mut findings = self.findings(&Event::of(node));
        findings.retain(|finding| finding.need.stops_checker());
        let reason = match self.first_padding(&findings) {
            _ if findings.is_empty() => return Ok(()),
            _ if findings.iter().any(|finding| finding.padding == Padding::ClauseBreak) => {
                "with XNACK, this access may be replayed with those before it, and one overwrites an address: it needs \
                 `s_nop 0` before it"
                    .to_owned()
            }
            Some(padding) => format!("a hardware hazard needs `{}` before this line", padding.print(&self.target)),
            None => "a hardware hazard needs a vector instruction before this line".to_owned(),
        };
        Err(Fault::wrong(node.line, reason))
    }
}

impl Mending for Hazards {
    /// A hazard that the padding for another also closes is not reported.
    fn mend(&mut self, node: Node) -> Vec<Violation> {
        let (event, mut violations) = (Event::of(node), Vec::new());
        let mut findings = self.findings(&event);
        // Any no-op breaks a clause.
        let rank = |finding: &Finding| (finding.padding != Padding::ClauseBreak, finding.padding, finding.earlier);
        for _ in 0..findings.len() {
            let certain = findings.iter().copied().filter(|finding| finding.need.is_certain());
            let Some(worst) = certain.max_by_key(rank) else { break };
            violations.push(worst.violation(&event, &self.target));
            self.pad(worst.padding);
            findings = self.findings(&event);
        }
        findings.retain(|finding| finding.need > Need::Cautious);
        findings.sort_by_key(|finding| std::cmp::Reverse((finding.about.name, rank(finding))));
        findings.dedup_by_key(|finding| finding.about.name);
        violations.extend(findings.iter().map(|finding| finding.violation(&event, &self.target)));
        violations
    }
}
