//! Why a pattern of LLVM is not translated. Each message follows the pattern's name, so "it" is the pattern.

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unsupported {
    #[error("it accesses memory")]
    Memory,
    #[error("it gives no value, or more than one")]
    NotOneValue,
    #[error("no modelled processor meets its predicates")]
    NoProcessor,
    #[error("the predicate `{name}` is not understood: {cause}")]
    Predicate { name: String, cause: String },
    #[error("the transform `{name}` is not understood: {cause}")]
    Transform { name: String, cause: String },
    #[error("the complex pattern `{0}` is not understood")]
    ComplexPattern(String),
    #[error("the node `{0}` has no stated meaning")]
    Node(String),
    #[error("`{0}` is not understood in a pattern")]
    Construct(String),
    #[error("it has a value of type `{0}`, and a rule has at most 64 bits in a type that registers hold")]
    Type(String),
    #[error("the type of `{0}` does not follow from its source side")]
    AmbiguousType(String),
    #[error("it computes with undefined bits")]
    UndefinedBits,
    #[error("it has more than {0} forms")]
    TooManyForms(usize),
    #[error("it is too large for a rule")]
    TooLarge,
    #[error("the instruction `{0}` is not one of a single lane, or is not modelled on its processors")]
    Instruction(String),
    #[error("the operand `{operand}` of `{instruction}` is not understood")]
    Operand { instruction: String, operand: String },
    #[error("`{instruction}` cannot be encoded with its modifiers: {cause}")]
    Unencodable { instruction: String, cause: String },
    #[error("it uses a lane mask as a number, or a number as a lane mask")]
    LaneMask,
    #[error("its result has fewer bits than its source")]
    NarrowResult,
    #[error("it is no rule: {0}")]
    NoRule(String),
}
