//! Small functions of the IR itself: each operation and each pair of them, in each vector shape, bank and extension.

use crate::operations::{self, CONDITION, Operation};
use crate::pattern::is_special;
use crate::rules::{REAL, Weighted};
use itertools::{Itertools, iproduct};
use lanesmith_ir::program::{Attribute, Opcode, Operand, Predicate};
use lanesmith_ir::{Builder, Procedure, Program, Scalar, Type};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

/// A part of the grid, as a recipe names it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Grid {
    Singles,
    /// The pairs in which each operation has one variable operand, or one of them is a cast.
    SimplePairs,
    /// The other pairs, but for those with an arbitrary constant.
    OtherPairs,
}

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Scalar,
    /// `inreg` arguments of a shader, whose result stays in SGPRs too.
    Uniform,
    /// Narrow arguments and results that the ABI extends, with or without their sign.
    Extended(bool),
    /// Two lanes.
    Vector,
    /// Four bytes, or the two halves that a result is made of, in one word.
    Packed,
    /// f32 denormals are flushed.
    Flushing,
}

/// An operation, and the operation that gives some of its operands.
struct Tree<'o> {
    outer: &'o Operation,
    inner: Option<(&'o Operation, Vec<usize>)>,
}

impl Grid {
    /// Each function with the names of its operations.
    pub fn weighted(self) -> Vec<(String, Weighted)> {
        let operations = operations::all();
        let trees = match self {
            Grid::Singles => operations.iter().map(|outer| Tree { outer, inner: None }).collect_vec(),
            _ => iproduct!(&operations, &operations).flat_map(|(outer, inner)| self.pairs(outer, inner)).collect(),
        };
        let shapes = [Shape::Scalar, Shape::Uniform, Shape::Extended(false), Shape::Extended(true)];
        let shapes = shapes.into_iter().chain([Shape::Vector, Shape::Packed, Shape::Flushing]);
        let all = iproduct!(&trees, shapes).filter(|(tree, shape)| tree.has(*shape));
        let weighted = |(tree, shape): (&Tree, Shape)| {
            let (procedure, weight) = (tree.function(shape), if self == Grid::Singles { REAL } else { 1 });
            let function = lanesmith_ir::Function::of(&procedure).ok()?;
            Some((tree.name(), Weighted { text: Program::of([procedure]).to_string(), function, weight }))
        };
        all.collect_vec().into_par_iter().filter_map(weighted).collect()
    }

    fn pairs<'o>(self, outer: &'o Operation, inner: &'o Operation) -> Vec<Tree<'o>> {
        let is_simple = outer.inputs.len().max(inner.inputs.len()) == 1 || outer.is_cast() || inner.is_cast();
        let positions = outer.inputs.iter().positions(|&input| input == inner.output).collect_vec();
        let all = (positions.len() > 1 && inner.inputs.len() == 1).then(|| positions.clone());
        let factors = (positions.len() == 3 && inner.is_cast() && inner.output.format().is_some()).then(|| vec![0, 1]);
        let choices = positions.into_iter().filter(|&position| position != 1 || !outer.commutes);
        let choices = choices
            .map(|position| vec![position])
            .chain(all.filter(|_| inner.constant.is_none() || is_simple))
            .chain(factors);
        let is_paired =
            |operation: &Operation| !operation.is_compound && (is_simple || operation.constant.is_none_or(is_special));
        let choices =
            choices.filter(|_| is_simple == (self == Grid::SimplePairs) && is_paired(outer) && is_paired(inner));
        choices.map(|positions| Tree { outer, inner: Some((inner, positions)) }).collect()
    }
}

impl Tree<'_> {
    fn operations(&self) -> impl Iterator<Item = &Operation> {
        [self.outer].into_iter().chain(self.inner.as_ref().map(|(inner, _)| *inner))
    }

    fn name(&self) -> String {
        self.operations().map(|operation| &operation.name).join(" of ")
    }

    /// Whether the shape is tried. A pair with a constant is tried on words, whose rules are then carried to other widths,
    /// unless one of the two is a cast. Halves have instructions of their own for a step by one.
    fn has(&self, shape: Shape) -> bool {
        let types = || self.operations().flat_map(|operation| operation.inputs.iter().chain([&operation.output]));
        let widths = || types().map(|ty| ty.width()).filter(|&width| width > 1);
        let is_single = self.inner.is_none();
        let has_cast = self.operations().any(Operation::is_cast);
        let has_constant = !is_single && self.operations().any(|operation| operation.constant.is_some());
        let is_unary = self.operations().all(|operation| operation.inputs.len() == 1);
        let is_step = |operation: &Operation| operation.constant.is_some_and(|constant| constant.signed().abs() == 1);
        match shape {
            Shape::Scalar if widths().all(|width| width == 16) && self.operations().any(is_step) => true,
            Shape::Scalar => {
                !has_constant
                    || has_cast
                    || widths().all(|width| width == 32)
                    || types().any(|ty| ty.format().is_some())
            }
            Shape::Vector | Shape::Packed if has_constant && !is_unary => false,
            Shape::Uniform => {
                is_single
                    || types().all(|ty| ty.format().is_none())
                        && widths().all(|width| width == 32 || width == 64 && !has_constant)
            }
            Shape::Extended(_) => is_single && types().any(|ty| matches!(ty, Scalar::Int(8 | 16))),
            Shape::Vector if is_single => widths().all(|width| (16..=32).contains(&width)),
            Shape::Vector => widths().contains(&16) && widths().all(|width| width == 16 || width == 32 && has_cast),
            Shape::Packed => {
                is_single && widths().all(|width| width == 8)
                    || self.outer.output.width() == 16 && (is_single || self.outer.is_cast())
            }
            Shape::Flushing => {
                self.operations().all(|operation| operation.output.format().is_some())
                    && widths().all(|width| width <= 32)
            }
        }
    }

    fn function(&self, shape: Shape) -> Procedure {
        let mut function = Function { ir: Builder::new("f"), shape, lanes: 1 };
        function.lanes = match shape {
            Shape::Vector => 2,
            Shape::Packed if self.outer.output.width() != 16 => 4,
            _ => 1,
        };
        let operand = |(position, &input): (usize, &Scalar)| match &self.inner {
            Some((inner, positions)) if positions.contains(&position) => {
                let operands = inner.inputs.iter().map(|&input| function.argument(input)).collect_vec();
                (inner.build)(&mut function.ir, &operands.iter().collect_vec())
            }
            _ => function.argument(input),
        };
        let operands = self.outer.inputs.iter().enumerate().map(operand).collect_vec();
        let result = (self.outer.build)(&mut function.ir, &operands.iter().collect_vec());
        function.returning(result)
    }
}

struct Function {
    ir: Builder,
    shape: Shape,
    lanes: u32,
}

impl Function {
    fn attributes(&self, ty: &Type) -> Vec<Attribute> {
        match (self.shape, ty.scalar()) {
            (Shape::Extended(signed), Some(Scalar::Int(8 | 16))) => {
                vec![Attribute::word(if signed { "signext" } else { "zeroext" })]
            }
            _ => Vec::new(),
        }
    }

    /// The type of the values that a condition compares, or chooses between.
    fn filler(&self) -> Scalar {
        Scalar::Int(32 / self.lanes)
    }

    fn parameter(&mut self, ty: Type) -> Operand {
        let (name, mut attributes) = (format!("x{}", self.ir.procedure.parameters.len()), self.attributes(&ty));
        attributes.extend((self.shape == Shape::Uniform).then(|| Attribute::word("inreg")));
        self.ir.parameter(&name, ty, attributes)
    }

    fn argument(&mut self, scalar: Scalar) -> Operand {
        if scalar == CONDITION {
            let [a, b] = [(); 2].map(|()| self.argument(self.filler()));
            return self.ir.compare(Predicate::Ult, &a, &b);
        }
        let ty =
            if self.lanes == 1 { Type::Scalar(scalar) } else { Type::vector(self.lanes, false, Type::Scalar(scalar)) };
        let parameter = self.parameter(if self.lanes == 4 { Type::int(32) } else { ty.clone() });
        self.ir.cast(Opcode::BitCast, &parameter, &ty)
    }

    fn returning(mut self, mut result: Operand) -> Procedure {
        if result.ty.scalar() == Some(CONDITION) {
            let [a, b] = [(); 2].map(|()| self.argument(self.filler()));
            result = self.ir.apply(Opcode::Select, &[&result, &a, &b]);
        }
        result = match self.shape {
            Shape::Packed if self.lanes == 1 => {
                let others = self.parameter(Type::vector(2, false, result.ty.clone()));
                self.ir.insert_lane(&others, &result, 1)
            }
            Shape::Packed => self.ir.cast(Opcode::BitCast, &result, &Type::int(32)),
            Shape::Uniform => self.ir.cast(Opcode::BitCast, &result, &Type::int(result.ty.element_width())),
            _ => result,
        };
        self.ir.procedure.result_attributes = self.attributes(&result.ty);
        self.ir.procedure.convention = (self.shape == Shape::Uniform).then(|| "amdgpu_ps".into());
        let flushes = (self.shape == Shape::Flushing)
            .then(|| Attribute::pair("denormal-fp-math-f32", "preserve-sign,preserve-sign"));
        self.ir.procedure.attributes.extend(flushes);
        self.ir.finish(Some(result))
    }
}
