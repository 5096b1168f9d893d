//! The errors of reading one rule.

/// Why a [`Record`](crate::Record) is not a rule.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{text}`: {reason}")]
pub struct RuleError {
    /// The string of the record that has the mistake.
    pub text: String,
    pub reason: ParseError,
}

/// A mistake in one string of a rule.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum ParseError {
    #[error("expected {wanted} before `{rest}`")]
    Expected { wanted: String, rest: String },
    #[error("expected {0} at the end")]
    EndsEarly(String),

    // Dags.
    #[error("`{0}` is not a type from i1 to i64 or a float type")]
    UnknownType(String),
    #[error("the pattern is nested more than {0} deep")]
    TooDeep(u32),
    #[error("`{0}` is not a number, a `$value` or a `#constant`")]
    NotAnOperand(String),
    #[error("expected a number after the type")]
    NoNumberAfterType,
    #[error("{value:#x} does not fit an i{width}")]
    NumberTooWide { value: i128, width: u32 },
    #[error("`{0}` is neither in the source pattern nor an earlier result")]
    UnboundName(String),
    #[error("`{0}` was first used with another type or sigil")]
    ConflictingUse(String),
    #[error("`{name}` is not an operation{suggestion}")]
    UnknownOperation { name: String, suggestion: String },
    #[error("`{0}` needs a float type, as in `:f32`")]
    NoFloatType(String),
    #[error("`{operation}` cannot have the type {ty} here")]
    WrongType { operation: String, ty: String },
    #[error("`{0}` needs a result type, as in `:i16`")]
    NoResultType(String),
    #[error("`field` needs a type and a lowest bit that fit its operand, as in `:i16:32`")]
    FieldOutOfRange,
    #[error("`{operation}` cannot take an i{width} here")]
    InvalidCast { operation: String, width: u32 },
    #[error("`{operation}` takes {} here", .widths.iter().map(|width| format!("i{width}")).collect::<Vec<_>>().join(", "))]
    WrongOperands { operation: String, widths: Vec<u32> },
    #[error("a source pattern starts with an operation")]
    SourceIsLeaf,
    #[error("a condition is an i1")]
    ConditionNotI1,

    // Result lines.
    #[error("the result must define `$r` as an i{0}, or `$lo` and `$hi` for an i64")]
    NoResult(u32),
    #[error("`${0}` is already defined")]
    Redefined(String),
    #[error("modifiers need an instruction, or a rule of this one line")]
    ModifiersWithoutInstruction,
    #[error("the line has only {} to name", if *.results == 1 { "one result" } else { "two results" })]
    TooManyNames { results: usize },
    #[error("`{name}` is not an opcode of the tables{suggestion}")]
    UnknownOpcode { name: String, suggestion: String },
    #[error("`{0}` reads other lanes, which a rule cannot")]
    CrossLane(String),
    #[error("`{opcode}` takes {count} sources")]
    TooFewSources { opcode: String, count: usize },
    #[error("source {index} of `{opcode}` cannot be an i{width}")]
    WrongSourceWidth { opcode: String, index: usize, width: u32 },
    #[error("the last operand of `{0}` is an i1")]
    FlagNotI1(String),
    #[error("`{0}` is not a modifier, or cannot have that value")]
    InvalidModifier(String),
    #[error("`.{0}` is not a source modifier")]
    UnknownSourceModifier(String),
    #[error("`dst` must say which part is written")]
    NoDestinationPart,
    #[error("a register pair holds two plain words")]
    InvalidPair,

    // Expansions.
    #[error("`{0}` is not a division, a root or a transcendental function")]
    NotExpandable(String),
    #[error("`{0}` is not a bound on a narrower integer, such as `u24` or `s24`")]
    NotABound(String),
    #[error("the last step must define `$r` with {0} bits")]
    NoLastStep(u32),
    #[error("a step cannot have the undefined bits of `anyext`")]
    UndefinedInStep,
    #[error("`{0}` is not a vector instruction with a source")]
    NotAVectorOpcode(String),

    // Predicates.
    #[error("`{0}` is not a feature or a float mode")]
    UnknownPredicate(String),
}

pub(crate) type Parsed<T> = Result<T, ParseError>;
