//! LLVM's other spellings of the operations, from the IR and from SelectionDAG. A dag never holds or prints them.

/// How an alias uses the operation that it stands for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Usage {
    Same,
    Swapped,
    Negated,
    SwappedAndNegated,
    /// The first operand is given twice.
    Doubled,
    /// The sign bit of the last operand is flipped first.
    LastNegated,
}

/// Each row has its aliases, and then the operation.
#[rustfmt::skip]
const ALIASES: [(&str, &str, Usage); 30] = {
    use Usage::*;
    [
        ("lshr", "srl", Same), ("ashr", "sra", Same), ("rotl", "fshl", Doubled), ("rotr", "fshr", Doubled),
        ("seteq", "eq", Same), ("ne setne", "eq", Negated),
        ("setult", "ult", Same), ("ugt setugt", "ult", Swapped),
        ("uge setuge", "ult", Negated), ("ule setule", "ult", SwappedAndNegated),
        ("setlt", "slt", Same), ("sgt setgt", "slt", Swapped),
        ("sge setge", "slt", Negated), ("sle setle", "slt", SwappedAndNegated),
        ("truncate", "trunc", Same), ("zero_extend", "zext", Same), ("sign_extend", "sext", Same),
        ("any_extend", "anyext", Same), ("fsub", "fadd", LastNegated),
        ("fpext fpextend fptrunc fpround", "fpcast", Same), ("sitofp", "sint_to_fp", Same), ("uitofp", "uint_to_fp", Same),
        ("minnum", "fminnum", Same), ("maxnum", "fmaxnum", Same), ("sqrt", "fsqrt", Same), ("ldexp", "fldexp", Same),
        ("floor", "ffloor", Same), ("ceil", "fceil", Same), ("roundeven", "froundeven", Same), ("rint frint", "froundeven", Same),
    ]
};

/// The operation that a name stands for, which may be the name itself.
pub(super) fn resolve(name: &str) -> (&str, Usage) {
    let row = ALIASES.iter().find(|(aliases, ..)| aliases.split(' ').any(|alias| alias == name));
    row.map_or((name, Usage::Same), |&(_, operation, usage)| (operation, usage))
}

/// The predicates of `fcmp`, each with its opposite.
const FLOAT_PREDICATES: [(&str, &str); 7] =
    [("oeq", "une"), ("olt", "uge"), ("ogt", "ule"), ("ole", "ugt"), ("oge", "ult"), ("one", "ueq"), ("uno", "ord")];

/// The first of a pair in [`FLOAT_PREDICATES`], and whether the name is its opposite.
pub(super) fn float_predicate(name: &str) -> Option<(&'static str, bool)> {
    let name = match name.strip_prefix("set") {
        Some("uo") => "uno",
        Some("o") => "ord",
        bare => bare.unwrap_or(name),
    };
    let pair = FLOAT_PREDICATES.iter().find(|pair| [pair.0, pair.1].contains(&name))?;
    Some((pair.0, name == pair.1))
}

pub(super) fn all() -> impl Iterator<Item = &'static str> {
    let predicates = FLOAT_PREDICATES.into_iter().flat_map(<[_; 2]>::from);
    ALIASES.iter().flat_map(|(aliases, ..)| aliases.split(' ')).chain(predicates)
}
