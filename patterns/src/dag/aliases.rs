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
const ALIASES: [(&str, &str, Usage); 34] = {
    use Usage::*;
    [
        ("lshr", "srl", Same), ("ashr", "sra", Same), ("rotl", "fshl", Doubled), ("rotr", "fshr", Doubled),
        ("seteq", "eq", Same), ("ne setne", "eq", Negated),
        ("setult", "ult", Same), ("ugt setugt", "ult", Swapped),
        ("uge setuge", "ult", Negated), ("ule setule", "ult", SwappedAndNegated),
        ("setlt", "slt", Same), ("sgt setgt", "slt", Swapped),
        ("sge setge", "slt", Negated), ("sle setle", "slt", SwappedAndNegated),
        ("oeq setoeq", "feq", Same), ("une setune", "feq", Negated),
        ("olt setolt", "flt", Same), ("ogt setogt", "flt", Swapped),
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

pub(super) fn all() -> impl Iterator<Item = &'static str> {
    ALIASES.iter().flat_map(|(aliases, ..)| aliases.split(' '))
}
