//! Decides refinement: for all inputs and all unconstrained hardware behaviour, the IR has nondeterministic choices
//! under which every claim holds.
//!
//! Claims that share no choice are proved separately. Choices are replaced by witnesses, which are first guessed and
//! then learnt from spurious counterexamples. An input refutes the goal only if it fails under every choice and every
//! unconstrained behaviour.

use crate::answer::{TIMED_OUT, holds};
use crate::witness::{Heuristic, Witness, choices, guess, with_one_choice_flipped};
use crate::{Answer, Claim, Counterexample, Method, Model, satisfy};
use lanesmith_bits::{Binary, Bv, Level, Op, Pool, Role, Term, Unary, Word, ones};
use rustc_hash::{FxHashMap, FxHashSet};
use std::time::{Duration, Instant};

pub struct Goal<'p> {
    /// Set on the inputs for which the claims must hold.
    pub defined: Term<'p>,
    pub claims: Vec<Claim<'p>>,
}

#[derive(Debug)]
pub enum Decision<'p> {
    Holds(Method),
    Fails(Model<'p>),
    Unknown(String),
}

/// The values of variables by name, which carry a model over to another pool. A variable that is missing is zero.
pub(crate) type Values = FxHashMap<String, u128>;

pub(crate) fn by_name(model: &Model) -> Values {
    model.iter().filter_map(|(variable, &value)| Some((variable.variable()?.name, value))).collect()
}

pub(crate) const UNCONFIRMED: &str = "a failing input was found but did not fail when run";
/// Past the deadline, claims that need no solver are still settled for this long.
pub(crate) const GRACE: Duration = Duration::from_millis(200);
const MAX_WITNESSES: usize = 64;
/// How many failures that depend on unconstrained behaviour are skipped before giving up.
const MAX_UNCONSTRAINED_FAILURES: usize = 8;

impl<'p> Goal<'p> {
    /// Proves the goal, or gives a failing input with as many bits cleared as possible.
    pub fn decide(&self, deadline: Instant) -> Decision<'p> {
        match self.search(deadline) {
            Decision::Fails(model) => {
                let failure = self.failure();
                Decision::Fails(shrunk(failure, model, deadline))
            }
            other => other,
        }
    }

    /// Whether the goal is proved in time. Unlike `decide`, it spends no time on a counterexample.
    pub(crate) fn holds(&self, deadline: Instant) -> bool {
        self.groups(deadline + GRACE).is_some_and(|groups| {
            groups.iter().all(|group| matches!(self.decide_group(group, false, deadline), Decision::Holds(_)))
        })
    }

    pub(crate) fn without_poison(&self) -> Self {
        let strict = |claim: &Claim<'p>| Claim { poison: claim.poison.truth(false), ..claim.clone() };
        Goal { defined: self.defined, claims: self.claims.iter().map(strict).collect() }
    }

    fn failure(&self) -> Term<'p> {
        self.defined & self.claims.iter().fold(self.defined.truth(false), |fails, claim| fails | claim.fails())
    }

    /// Whether these values fail under every choice and every unconstrained behaviour.
    pub(crate) fn must_fail(&self, values: &Values, deadline: Instant) -> bool {
        let failure = self.failure();
        let named = |variable: Term<'p>| Some((variable, *values.get(&variable.variable()?.name)?));
        let model = Term::variables(&[failure]).into_iter().filter_map(named).collect();
        let remains = fixed(failure, &model, &[Role::Choice, Role::Unconstrained]);
        matches!(
            satisfy(!Pool::new(Level::Algebraic).with_deadline(deadline).copy(remains), deadline),
            Answer::Never(_)
        )
    }

    /// A failing input that satisfies `states`, in which each variable that the failure leaves free has a distinct
    /// value.
    pub(crate) fn scattered(&self, mut model: Model<'p>, states: Term<'p>, deadline: Instant) -> Option<Model<'p>> {
        const ODD_NOISE: u128 = 0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835;
        let failure = self.failure() & states;
        let free = Term::variables(&[failure]).into_iter().filter(|variable| !variable.has_role(Role::Choice));
        for (variable, count) in free.zip(1u128..).take_while(|_| Instant::now() < deadline) {
            let before = model.insert(variable, ODD_NOISE.wrapping_mul(count) & ones(variable.width()));
            if !holds(failure, &model) {
                model.insert(variable, before.unwrap_or(0));
            }
        }
        holds(failure, &model).then_some(model)
    }

    /// The reason why a proof would be vacuous, if no input is found that is defined under every choice.
    pub(crate) fn why_vacuous(&self, deadline: Instant) -> Option<String> {
        let (all, mut query) = (choices(&[self.defined]), self.defined);
        for _ in 0..MAX_WITNESSES {
            let model = match satisfy(query, deadline) {
                Answer::When(model) => model,
                Answer::Never(_) => break,
                Answer::Unknown(reason) => return Some(reason),
            };
            match satisfy(!fixed(self.defined, &model, &[Role::Choice]), deadline) {
                Answer::Never(_) => return None,
                Answer::When(chosen) => query = query & Term::substitute(&[self.defined], &constants(&all, &chosen))[0],
                Answer::Unknown(reason) => return Some(reason),
            }
        }
        Some("the function is undefined on every input".into())
    }

    pub(crate) fn search(&self, deadline: Instant) -> Decision<'p> {
        let (mut method, mut undecided) = (Method::Rewrite, None);
        let Some(groups) = self.groups(deadline + GRACE) else { return Decision::Unknown(TIMED_OUT.into()) };
        for group in groups {
            match self.decide_group(&group, true, deadline) {
                Decision::Holds(needed) => method = method.max(needed),
                Decision::Unknown(reason) => undecided = undecided.or(Some(reason)),
                fails => return fails,
            }
        }
        undecided.map_or(Decision::Holds(method), Decision::Unknown)
    }

    /// The claims that are not trivial, grouped so that no two groups share a choice. `None` past the deadline.
    fn groups(&self, deadline: Instant) -> Option<Vec<Vec<&Claim<'p>>>> {
        let shared = choices(&[self.defined]);
        let mut groups: Vec<(FxHashSet<Term>, Vec<&Claim>)> = Vec::new();
        for claim in self.claims.iter().filter(|claim| !claim.fails().is_constant(0)) {
            (Instant::now() < deadline).then_some(())?;
            let read = choices(&[claim.expected, claim.poison]).into_iter().collect::<FxHashSet<_>>();
            let mut merged = (read, vec![claim]);
            merged.0.extend(&shared);
            for (others, claims) in
                groups.extract_if(.., |(others, _)| !others.is_disjoint(&merged.0)).collect::<Vec<_>>()
            {
                merged.0.extend(others);
                merged.1.extend(claims);
            }
            groups.push(merged);
        }
        Some(groups.into_iter().map(|(_, claims)| claims).collect())
    }

    /// Decides one group of claims. Without `seeks_refutation` it stops at the first failure, even one that depends on
    /// unconstrained behaviour.
    fn decide_group(&self, claims: &[&Claim<'p>], seeks_refutation: bool, deadline: Instant) -> Decision<'p> {
        if Instant::now() > deadline + GRACE {
            return Decision::Unknown(TIMED_OUT.into());
        }
        let mismatch = claims.iter().fold(self.defined.truth(false), |fails, claim| fails | claim.fails());
        let failure = self.defined & mismatch;
        let all = choices(&[failure]);
        let under = |witness: &Witness<'p>| Term::substitute(&[failure], witness)[0];
        if all.is_empty() {
            // Dropping the constraints on other variables keeps the query small, and a proof stays valid.
            let local = related(self.defined, mismatch, deadline) & mismatch;
            if let Some(Answer::Never(method)) = (local != failure).then(|| satisfy(local, deadline)) {
                return Decision::Holds(method);
            }
        }
        let (mut guesses, mut likeliest) = (Vec::new(), None);
        for heuristic in Heuristic::ALL {
            let witness = guess(claims, &all, heuristic, deadline + GRACE);
            let instance = under(&witness);
            likeliest.get_or_insert(witness);
            if instance.is_constant(0) {
                return Decision::Holds(Method::Rewrite);
            }
            if Instant::now() > deadline + GRACE {
                return Decision::Unknown(TIMED_OUT.into());
            }
            guesses.push(instance);
        }
        guesses.reverse();
        let (mut query, mut unconstrained_failures) = (guesses.pop().unwrap_or(failure), Vec::new());
        for _ in 0..MAX_WITNESSES {
            let model = match satisfy(query, deadline) {
                Answer::Never(method) => {
                    return unconstrained_failures.pop().map_or(Decision::Holds(method), Decision::Unknown);
                }
                Answer::Unknown(reason) => return Decision::Unknown(unconstrained_failures.pop().unwrap_or(reason)),
                Answer::When(model) => model,
            };
            if let Some(index) = guesses.iter().rposition(|&guess| !holds(guess, &model)) {
                query = query & guesses.remove(index);
                continue;
            }
            if let Some(witness) =
                likeliest.as_ref().and_then(|witness| with_one_choice_flipped(witness, failure, &model))
            {
                query = query & under(&witness);
                continue;
            }
            let passes = |free_roles: &[Role]| satisfy(!fixed(failure, &model, free_roles), deadline);
            match (passes(&[Role::Choice]), || passes(&[Role::Choice, Role::Unconstrained])) {
                (Answer::When(chosen), _) => query = query & under(&constants(&all, &chosen)),
                (Answer::Unknown(reason), _) => return Decision::Unknown(reason),
                (Answer::Never(_), _) if !seeks_refutation => break,
                (Answer::Never(_), in_any_behaviour) => match in_any_behaviour() {
                    Answer::Never(_) => return Decision::Fails(model),
                    Answer::Unknown(reason) => return Decision::Unknown(reason),
                    Answer::When(passing) => {
                        let mut unconstrained =
                            Term::variables(&[fixed(failure, &model, &[Role::Choice, Role::Unconstrained])]);
                        unconstrained.retain(|variable| variable.has_role(Role::Unconstrained));
                        let name = unconstrained
                            .first()
                            .and_then(|variable| variable.variable())
                            .map(|variable| variable.name);
                        unconstrained_failures.push(format!(
                            "the result depends on {}, for which there is no evidence",
                            name.unwrap_or_default()
                        ));
                        if unconstrained_failures.len() == MAX_UNCONSTRAINED_FAILURES {
                            break;
                        }
                        // A refutation must fail under this behaviour too.
                        query = query & under(&constants(&[unconstrained, all.clone()].concat(), &passing));
                    }
                },
            }
        }
        Decision::Unknown(
            unconstrained_failures
                .pop()
                .unwrap_or("no choice of `undef` and NaN bits was found that matches on all inputs".into()),
        )
    }

    /// Evaluates both sides with these variables set by name and all others zero; `None` if they agree. The inputs of
    /// `shown` are listed even if no claim reads them.
    pub fn counterexample(&self, values: &FxHashMap<String, u128>, shown: &[Term<'p>]) -> Option<Counterexample> {
        let name = |variable: Term| variable.variable().map(|variable| variable.name).unwrap_or_default();
        let value = |variable: Term| values.get(&name(variable)).copied().unwrap_or(0);
        let roots: Vec<_> =
            self.claims.iter().flat_map(|claim| [self.defined & claim.fails(), claim.expected, claim.actual]).collect();
        let mut example = Counterexample::default();
        for (claim, results) in
            self.claims.iter().zip(Term::evaluate(&roots, value).chunks(3)).filter(|(_, results)| results[0].is_set())
        {
            example.expected.push((claim.name.clone(), results[1]));
            example.actual.push((claim.name.clone(), results[2]));
        }
        let relevant = |variable: &Term| {
            variable.has_role(Role::Input) || variable.has_role(Role::UndefinedContents) && value(*variable) != 0
        };
        let variables = Term::variables(&[&roots, shown].concat()).into_iter().filter(relevant);
        example.inputs =
            variables.map(|variable| (name(variable), Bv::new(variable.width(), value(variable)))).collect();
        (!example.expected.is_empty()).then_some(example)
    }
}

pub(crate) fn constants<'p>(variables: &[Term<'p>], model: &Model<'p>) -> Witness<'p> {
    variables
        .iter()
        .map(|&variable| (variable, variable.of(model.get(&variable).copied().unwrap_or(0) as i128)))
        .collect()
}

/// `term` with the model's values for all variables but those of the `free_roles` roles.
pub(crate) fn fixed<'p>(term: Term<'p>, model: &Model<'p>, free_roles: &[Role]) -> Term<'p> {
    let mut variables = Term::variables(&[term]);
    variables.retain(|variable| !free_roles.iter().any(|&role| variable.has_role(role)));
    Term::substitute(&[term], &constants(&variables, model))[0]
}

/// The conjuncts of `condition` that read only variables of `subject`, as far as there is time to find them.
fn related<'p>(condition: Term<'p>, subject: Term<'p>, deadline: Instant) -> Term<'p> {
    let allowed = Term::variables(&[subject]);
    let (mut kept, mut pending, mut seen) = (condition.truth(true), vec![condition], FxHashSet::default());
    while let Some(part) = pending.pop().filter(|_| Instant::now() < deadline) {
        let neither = (part.op() == Op::Unary(Unary::Not)).then(|| part.operand(0).as_binary(Binary::Or)).flatten();
        match part.as_binary(Binary::And).or(neither.map(|(a, b)| (!a, !b))) {
            _ if !seen.insert(part) => {}
            Some((a, b)) => pending.extend([a, b]),
            None if Term::variables(&[part]).iter().all(|variable| allowed.binary_search(variable).is_ok()) => {
                kept = kept & part
            }
            None => {}
        }
    }
    kept
}

/// Clears as much of a failing input as keeps it failing, first whole values and then single bits.
fn shrunk<'p>(failure: Term<'p>, mut model: Model<'p>, deadline: Instant) -> Model<'p> {
    let free_roles = [Role::Choice, Role::Unconstrained];
    let mut variables = Term::variables(&[failure]);
    let (count, stop) = (variables.len(), deadline.min(Instant::now() + Duration::from_millis(200)));
    variables.retain(|variable| !free_roles.iter().any(|&role| variable.has_role(role)));
    let still_fails = |model: &Model<'p>| {
        holds(failure, model)
            && (variables.len() == count
                || matches!(satisfy(!fixed(failure, model, &free_roles), stop), Answer::Never(_)))
    };
    let whole = variables.iter().map(|&variable| (variable, u128::MAX));
    let bits = variables.iter().flat_map(|&variable| (0..variable.width()).rev().map(move |bit| (variable, 1 << bit)));
    for (variable, cleared) in whole.chain(bits).take_while(|_| Instant::now() < stop) {
        let before = model.get(&variable).copied().unwrap_or(0);
        model.insert(variable, before & !cleared);
        if before & cleared != 0 && !still_fails(&model) {
            model.insert(variable, before);
        }
    }
    model.retain(|variable, _| variables.contains(variable));
    model
}
