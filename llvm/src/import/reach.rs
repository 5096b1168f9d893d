//! The processors and float modes that a rule may reach, and the predicates that name a set of them.

use itertools::{Itertools, iproduct};
use lanesmith_isa::{Features, Mode, Target};
use std::sync::LazyLock;

/// Each distinct processor in each of its float modes. The modes of one processor are neighbours.
pub static TARGETS: LazyLock<Vec<Target>> = LazyLock::new(|| {
    let settings = iproduct!(Target::representatives(), [true, false], [true, false], [false, true], [false, true]);
    let target = |(mut target, ieee, dx10_clamp, flush_f32, flush_f16_f64): (Target, bool, bool, bool, bool)| {
        target.mode = Mode { ieee, dx10_clamp, flush_f32, flush_f16_f64, ..Mode::COMPUTE };
        (!target.has(Features::GFX12) || !ieee && dx10_clamp).then_some(target)
    };
    settings.filter_map(target).collect()
});

type Literal = (String, Box<dyn Fn(&Target) -> bool + Send + Sync>);

/// Each feature and mode, and its absence.
static LITERALS: LazyLock<Vec<Literal>> = LazyLock::new(|| {
    type Test = fn(Mode) -> bool;
    let modes: [(&str, Test); 4] = [
        ("ieee", |mode| mode.ieee),
        ("dx10_clamp", |mode| mode.dx10_clamp),
        ("f32_denormals", |mode| !mode.flush_f32),
        ("f16_f64_denormals", |mode| !mode.flush_f16_f64),
    ];
    let features = <Features as bitflags::Flags>::FLAGS.iter().map(|flag| (flag.name().to_lowercase(), *flag.value()));
    let mut all = Vec::<Literal>::new();
    for (sign, wanted) in [("", true), ("!", false)] {
        for (name, any) in features.clone().rev() {
            all.push((format!("{sign}{name}"), Box::new(move |target| target.has(any) == wanted)));
        }
        for (name, test) in modes {
            all.push((format!("{sign}{name}"), Box::new(move |target| test(target.mode) == wanted)));
        }
    }
    all
});

/// Predicates of a rule that hold on all of `inside` and on none of `outside`.
pub fn predicates(inside: &[&Target], outside: &[&Target]) -> Vec<String> {
    let (mut clauses, mut outside) = (Vec::new(), outside.to_vec());
    let common = LITERALS.iter().filter(|(_, holds)| inside.iter().all(|target| holds(target))).collect_vec();
    while let Some(&first) = outside.first() {
        let excluded = |(_, holds): &&Literal| outside.iter().filter(|target| !holds(target)).count();
        let mut clause =
            Vec::from_iter(common.iter().rev().copied().max_by_key(excluded).filter(|best| excluded(best) > 0));
        let mut uncovered = if clause.is_empty() { inside.to_vec() } else { Vec::new() };
        while !uncovered.is_empty() {
            let covered = |(_, holds): &&Literal| uncovered.iter().filter(|target| holds(target)).count();
            let best = LITERALS.iter().rev().filter(|(_, holds)| !holds(first)).max_by_key(covered);
            let best = best.filter(|best| covered(best) > 0).expect("two targets differ in a feature or a mode");
            uncovered.retain(|target| !best.1(target));
            clause.push(best);
        }
        outside.retain(|target| clause.iter().any(|(_, holds)| holds(target)));
        clauses.push(clause.iter().map(|(name, _)| name).join("|"));
    }
    clauses
}
