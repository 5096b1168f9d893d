//! The reasons for which a rule is not exported.

use crate::LlcError;
use lanesmith_backend::CodegenError;
use lanesmith_bits::Op;
use lanesmith_ir::Problem;
use lanesmith_isa::SyntaxError;

/// Why one rule cannot be written in a format. Each message follows the rule's name, so "it" is the rule.
#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    // Building and proving a rule's example.
    #[error("it is not proved")]
    Unstamped,
    #[error("no processor has it")]
    NoProcessor,
    #[error("the processor does not have it")]
    NotOnTarget,
    #[error("no constants were found that meet its conditions")]
    NoConstants,
    #[error("no IR was found whose values are known to meet its conditions")]
    NoInputShapes,
    #[error("{}", .0.message)]
    InvalidExample(#[from] Problem),
    #[error("the backend cannot compile its example: {}", .0.message)]
    Selection(Problem),
    #[error("an operand was not selected")]
    OperandNotSelected,
    #[error(transparent)]
    Codegen(#[from] CodegenError),
    #[error("it has no code")]
    NoCode,
    #[error("{}", .0.message)]
    UnreadableCode(#[from] SyntaxError),
    #[error("the code for its example is refuted")]
    Refuted,
    #[error("the code for its example is not proved: {0}")]
    NotProved(String),

    // Naming LLVM's machine instructions.
    #[error("{0}")]
    Unencodable(lanesmith_isa::EncodingError),
    #[error("no encoding has its modifiers")]
    NoEncoding,
    #[error("LLVM 22 has no instruction that becomes `{opcode}` on {processor}")]
    NotInLlvm { opcode: &'static str, processor: &'static str },
    #[error("a conversion of small floats")]
    SmallFloats,
    #[error("the high half of a scalar register")]
    ScalarHighHalf,
    #[error("its code has more than ALU instructions")]
    NotOnlyAlu,

    // The source side of a TableGen pattern, which is llc's DAG.
    #[error(transparent)]
    Llc(#[from] LlcError),
    #[error("llc does not show its DAG for the example")]
    NoDag,
    #[error("llc's DAG for it is deeper than llc shows")]
    DagTruncated,
    #[error("llc's DAG for it has no value")]
    DagWithoutValue,
    #[error("llc's DAG for it has no operation left")]
    DagWithoutOperation,
    #[error("llc's DAG for it is not modelled: {}", .0.message)]
    DagNotModelled(Problem),
    #[error("llc's DAG for it has `{0}`, which is not modelled")]
    NodeNotModelled(String),
    #[error("llc's DAG for it has `{0}`, which no pattern matches")]
    NodeNotMatchable(String),
    #[error("llc's DAG for it has `{0}`, whose results or operands a pattern cannot spell")]
    NodeNotSpellable(String),
    #[error("llc's DAG for it reads something else than its arguments")]
    DagHasOtherInputs,
    #[error("it has {0} commutative operations, and TableGen would try them in every order")]
    TooManyOrders(usize),
    #[error("the rule lets a signalling NaN give a NaN, as the IR does, but llc's DAG no longer does")]
    StricterOnSignallingNans,
    #[error("`AMDGPUDAGToDAGISel::Select` takes its `{0}` before any pattern is tried")]
    SelectedByHand(String),
    #[error("llc's DAG for it takes a 64-bit operand apart, and in other code has the words in its place")]
    OperandTakenApart,
    #[error("llc's DAG for it ends in a truncation, which the value's user would fold away")]
    EndsInTruncation,
    #[error("llc's DAG for it does not show each of its 16-bit operands")]
    HalfNotShown,
    #[error("it would not fire on its test, whose arguments and result give llc another DAG")]
    NotInTest,
    #[error("it compares with a 64-bit constant, which llc may have split when the pattern is tried")]
    ComparesWideConstant,
    #[error("a condition on several constants needs a fragment, which cannot name an operand twice")]
    FragmentRepeatsOperand,
    #[error("InstCombine or llc folds its constants into others, so a pattern would be for one example only")]
    ConstantsFolded,
    #[error("it has a condition on a value, which needs C++ that asks for known bits")]
    NeedsKnownBits,
    #[error("llc widens a value of {0} bits before selection, so the pattern would be that of one use of it")]
    IllegalWidth(u32),
    #[error("llc's DAG for it has {0} operations, too many for a pattern that other code would meet")]
    TooSpecific(usize),
    #[error("it only gives source modifiers, which llc folds in C++")]
    OnlyModifiers,
    #[error("it computes a constant from several, and a transform is given one")]
    TransformOfSeveral,
    #[error("it computes {0:?} on its constants, which `APInt` does not")]
    NotInApInt(Op),

    // The result side of a TableGen pattern.
    #[error("its result reads an argument that llc's DAG does not")]
    UnboundArgument,
    #[error("its result is wider than two registers")]
    ResultTooWide,
    #[error("its result shares too much to be written as a tree")]
    TreeTooLarge,
    #[error("a carry passes between its instructions, and a pattern's result is a tree of single values")]
    PassesCarry,
    #[error("SCC passes between its instructions, which a pattern cannot say")]
    PassesScc,
    #[error("it has a constant lane mask")]
    ConstantLaneMask,
    #[error("`{0}` has VCC as a hidden operand")]
    ImplicitVcc(String),
    #[error("`{0}` keeps part of its destination, which is no operand of it")]
    ImplicitOldValue(String),

    #[error("llc could not move `{0}` to the vector unit, as it must when a uniform value lies in a VGPR")]
    NotMovable(String),
    #[error("the LLVM tree has no `{0}`")]
    NotInTree(String),
    #[error("in the LLVM tree, `{instruction}` differs in its operand `{operand}`")]
    OtherOperands { instruction: String, operand: String },

    // A TableGen pattern as a whole.
    #[error("llc does not take its instructions: {0}")]
    MirRefused(String),
    #[error("{0}")]
    OptRefused(String),
    #[error("after llc's later passes, its code is no shorter than llc's")]
    NoShorter,
    #[error("llvm-tblgen refuses it: {0}")]
    TableGenRefused(String),
    #[error("as a pattern, its instructions do not compute llc's DAG for its example")]
    PatternRefuted,
    #[error("it was not proved against llc's DAG: {0}")]
    PatternNotProved(String),
    #[error("none of LLVM's predicates stands for the processors that have it")]
    NoSubtargetPredicate,
}

impl ExportError {
    /// Whether other instructions for the same pattern might do.
    pub fn is_about_result(&self) -> bool {
        use ExportError::*;
        matches!(
            self,
            PassesCarry
                | PassesScc
                | ImplicitVcc(_)
                | ImplicitOldValue(_)
                | NotInLlvm { .. }
                | MirRefused(_)
                | PatternRefuted
        )
    }
}
