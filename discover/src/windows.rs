//! Makes discoveries, and rules, of what the peephole pass's search found in windows of assembly.
//!
//! A window becomes an IR function, so that its find takes the same way as that of a fragment, through shards too.

use crate::cache::Cache;
use crate::discovery::{Discovery, discoveries};
use crate::error::DiscoverError;
use crate::facts::Facts;
use crate::fragments::{mode_attributes, read_fragment};
use crate::job::{StoredOccurrence, chosen_rules};
use crate::no_rule::NoRule;
use crate::rules::{Terms, as_pattern};
use crate::target_name::target_name;
use itertools::Itertools;
use lanesmith_backend::Backend;
use lanesmith_bits::{Level, Pool, Word};
use lanesmith_ir::Program;
use lanesmith_isa::{Machine, Target, Wave, op};
use lanesmith_optimize::Row;
use lanesmith_patterns::{Rule, Sequence, Step, Value, as_procedure};
use lanesmith_peephole::{Find, Input, Window};
use lanesmith_report::console::{self, counted};
use rayon::prelude::*;
use std::collections::HashMap;
use std::time::Duration;

/// A term has at most this many words.
const MAX_OUTPUTS: usize = 4;

/// The proved and stamped rules for what the search found in these functions. Notes say why other finds gave none.
pub fn rules_of_finds(rows: &[Row], backend: &Backend, proof_timeout: Duration) -> Result<Vec<Rule>, DiscoverError> {
    let (occurrences, reasons) = occurrences(rows, backend, proof_timeout);
    for (count, reason) in reasons.into_iter().sorted().dedup_with_count() {
        console::note(format!("note: no rule from {}: {reason}", counted(count, "find")));
    }
    let (table, model, cache) = (backend.table(), backend.model(), &Cache::default());
    chosen_rules(Terms { table, model, most_operations: usize::MAX, proof_timeout, cache }, occurrences)
}

/// The discoveries of each function's searches, and the reasons why other finds gave none.
pub(crate) fn occurrences(rows: &[Row], backend: &Backend, timeout: Duration) -> (Vec<StoredOccurrence>, Vec<NoRule>) {
    let mut functions = HashMap::<_, Vec<_>>::new();
    for Row { function, .. } in rows {
        let searched = function.rewrites.iter().filter(|rewrite| rewrite.kind == "search");
        for find in searched.filter_map(|rewrite| rewrite.find.as_deref()).unique() {
            functions.entry((find, function.target)).or_default().push(&function.name);
        }
    }
    let found: Vec<_> = functions
        .par_iter()
        .map(|(&(find, target), names)| (of_find(find, &target, backend, timeout), target, names))
        .collect();
    let (mut occurrences, mut reasons) = (Vec::new(), Vec::new());
    for (found, target, names) in found {
        let found = found.unwrap_or_else(|reason| {
            reasons.push(reason);
            Vec::new()
        });
        occurrences.extend(found.into_iter().cartesian_product(names).map(|((ir, discovery), &name)| {
            StoredOccurrence { function: name.clone(), processor: target_name(&target), ir, discovery }
        }));
    }
    (occurrences, reasons)
}

/// Each proved discovery with the text of its function. The window's scattered known bits are used only if they must be.
fn of_find(
    find: &Find,
    target: &Target,
    backend: &Backend,
    timeout: Duration,
) -> Result<Vec<(String, Discovery)>, NoRule> {
    let Find { window, replacement } = find;
    let masked = |sequence| with_known_bits(sequence, &window.inputs, target);
    let with_masks = Find {
        window: Window { sequence: masked(&window.sequence), ..window.clone() },
        replacement: masked(replacement),
    };
    let (mut found, mut reason) = (Vec::new(), None);
    for Find { window, replacement } in [find, &with_masks].into_iter().dedup() {
        for width in [demanded_width(window), 32].into_iter().dedup() {
            let text =
                as_ir(window, width, target).ok_or(NoRule::Inexpressible("IR has no term for its window".into()))?;
            let function = read_fragment(&text).map_err(|error| NoRule::Inexpressible(error.to_string()))?;
            for discovery in discoveries(&function, target, backend, replacement, timeout) {
                match discovery {
                    Ok(discovery) => found.push((text.clone(), discovery)),
                    Err(failure) => reason = Some(failure),
                }
            }
        }
        if !found.is_empty() {
            return Ok(found);
        }
    }
    reason.map_or(Ok(found), Err)
}

/// The narrowest value of the word graph that holds the demanded bits of a window's only output.
fn demanded_width(window: &Window) -> u32 {
    let fits = |width: &u32| matches!(window.demanded[..], [demanded] if demanded >> width == 0);
    [8, 16].into_iter().find(fits).unwrap_or(32)
}

/// The clear bits at the top of an input, which a parameter's type can state.
fn leading_zeros(input: &Input) -> u32 {
    !u32::MAX.unbounded_shr(input.zeros.leading_ones())
}

/// The sequence behind steps that force the other known bits of its inputs. A rule's pattern is later cut at those steps,
/// which leaves the bits as its precondition.
fn with_known_bits(sequence: &Sequence, inputs: &[Input], target: &Target) -> Sequence {
    let (mut masked, mut values) = (Sequence::default(), Vec::new());
    for (input, index) in inputs.iter().zip(0..) {
        let [and, or] = if input.is_vector { [op::v_and_b32, op::v_or_b32] } else { [op::s_and_b32, op::s_or_b32] };
        let masks = [
            (input.zeros != leading_zeros(input)).then_some((and, !input.zeros)),
            (input.ones != 0).then_some((or, input.ones)),
        ];
        values.push(masks.into_iter().flatten().fold(Value::Input(index), |value, (opcode, mask)| {
            masked.push(Step::new(opcode.form(target), &[Value::Constant(mask), value]))
        }));
    }
    let added = masked.steps.len();
    let moved = |value: Value| match value {
        Value::Input(index) => values[index as usize],
        _ => value.step().map_or(value, |step| value.with_step(step + added)),
    };
    masked.steps.extend(sequence.steps.iter().map(|step| step.map(moved)));
    Sequence { outputs: sequence.outputs.iter().copied().map(moved).collect(), ..masked }
}

/// The window as a function that returns its outputs side by side.
pub(crate) fn window_ir(window: &Window, target: &Target) -> Option<String> {
    as_ir(window, demanded_width(window), target)
}

/// The function returns the low `width` bits of each output.
fn as_ir(window: &Window, width: u32, target: &Target) -> Option<String> {
    (window.sequence.outputs.len() <= MAX_OUTPUTS).then_some(())?;
    let pool = Pool::new(Level::Folded);
    let facts = |input: &Input| Facts { zeros: leading_zeros(input).into(), copies: 0, uniform: !input.is_vector };
    let inputs = window.inputs.iter().map(|input| facts(input).variable(&pool, 32)).collect_vec();
    let words = window.sequence.evaluate(&mut Machine::new(&pool, target, Wave::full(&pool, target)), &inputs);
    let whole = words.into_iter().map(|word| word.resize(width)).reduce(|low, high| high.concat(low))?;
    let mut procedure = as_procedure(&inputs, as_pattern(whole, &inputs))?;
    procedure.attributes.extend(mode_attributes(target));
    Some(Program::of([procedure]).to_string())
}
