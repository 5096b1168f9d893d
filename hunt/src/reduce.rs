//! Shrinks a function for as long as it still shows what was found.

use crate::case::{Case, Value};
use lanesmith_ir::{Scalar, Type};
use std::collections::HashSet;

/// The operations that an instruction is simplified to.
const PLAIN: [&str; 3] = ["or", "xor", "add"];

/// Every step makes this smaller, so that findings of one cause end up alike.
pub fn size(case: &Case) -> [usize; 4] {
    let weight = |line: &Value| match line.operation().as_str() {
        "or" | "zext" | "trunc" | "bitcast" => 1,
        "and" | "xor" | "sext" | "shl" | "lshr" => 2,
        "add" | "ashr" => 3,
        _ => 4,
    };
    let marks =
        case.parameters.iter().map(|own| own.text.len()).sum::<usize>() + case.prefix.len() + case.attributes.len();
    let constants = case.lines.iter().flat_map(Value::constants).map(|(range, ..)| range.len()).sum::<usize>();
    let flags = case
        .lines
        .iter()
        .map(|line| line.text.len() - line.without_flags().len() + line.text.matches("i1 true)").count())
        .sum::<usize>();
    let repeats = case.lines.iter().flat_map(Value::operands).count().saturating_sub(case.parameters.len());
    [case.lines.len(), case.lines.iter().map(weight).sum(), marks + flags + constants, repeats]
}

/// Smallest first, and fewer once `goes_on` is false.
pub fn smaller(case: &Case, goes_on: impl Fn() -> bool) -> Vec<Case> {
    /// Each line that is changed costs a dozen copies of the function, so a long one is cut at a few lines first.
    const MOST_COPIED_LINES: usize = 10_000;
    let (mut all, stride) =
        (Vec::new(), case.lines.len().pow(2).div_ceil(MOST_COPIED_LINES).clamp(1, case.lines.len() / 4 + 1));
    let mut add = |change: &dyn Fn(&mut Case)| {
        let mut changed = case.clone();
        change(&mut changed);
        all.push(changed.tidied());
    };
    let fresh = |case: &mut Case, ty: &Type, marks: &str| {
        case.parameters.push(Value { name: "%new".into(), ty: ty.clone(), text: marks.into() })
    };
    let banks = if case.parameters.iter().any(|own| own.text.contains("inreg")) { &["", "inreg "][..] } else { &[""] };
    let is_plain = |ty: &Type| ty.scalar().is_some_and(|scalar| !matches!(scalar, Scalar::Pointer(_)));
    for (index, line) in case.lines.iter().enumerate().skip(stride / 2).step_by(stride).take_while(|_| goes_on()) {
        if line.name.is_empty() {
            add(&|case| _ = case.lines.remove(index));
            continue;
        }
        if is_plain(&line.ty) && case.result.is_some() {
            add(&|case| case.result = Some(Value { text: line.name.clone(), ..line.clone() }));
        }
        let operands: Vec<_> =
            line.operands().filter_map(|name| case.values().find(|value| value.name == name)).collect();
        let alike: Vec<_> =
            operands.iter().filter(|operand| operand.ty == line.ty).map(|operand| operand.name.as_str()).collect();
        alike.iter().for_each(|operand| add(&|case| case.replace_uses(index + 1, &line.name, operand)));
        for marks in banks.iter().filter(|_| line.ty.scalar().is_some()) {
            add(&|case| {
                fresh(case, &line.ty, marks);
                case.replace_uses(index + 1, &line.name, "%new");
            });
        }
        add(&|case| case.lines[index].text = line.without_flags().replace("i1 true)", "i1 false)"));
        if matches!(line.ty, Type::Scalar(Scalar::Int(_))) {
            for value in ["0", "1", "-1"] {
                add(&|case| case.replace_uses(index + 1, &line.name, value));
            }
            let constant = line.constants().pop().map(|(range, ..)| &line.text[range]);
            if let (Some(a), Some(b)) = (alike.first(), alike.get(1).copied().or(constant)) {
                PLAIN
                    .iter()
                    .for_each(|plain| add(&|case| case.lines[index].text = format!("{plain} {} {a}, {b}", line.ty)));
            }
        }
        if line.text.starts_with("sext ") {
            add(&|case| case.lines[index].text.replace_range(..1, "z"));
        }
        for (range, width, value) in line.constants() {
            for simple in [0, 1, 8, 255, value & 0xffff].into_iter().filter(|simple| *simple < 1 << (width.min(64) - 1))
            {
                add(&|case| case.lines[index].text.replace_range(range.clone(), &simple.to_string()));
            }
        }
    }
    (0..case.parameters.len()).for_each(|index| add(&|case| case.parameters[index].text.clear()));
    add(&|case| case.attributes.clear());
    let (limit, mut seen) = (size(case), HashSet::new());
    all.retain(|candidate| {
        goes_on() && size(candidate) < limit && seen.insert(candidate.alone()) && candidate.is_valid()
    });
    all.sort_by_cached_key(size);
    all
}
