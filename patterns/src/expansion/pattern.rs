//! The `source` of an expansion: an operation of the IR with the freedoms that it must have, such as
//! `(fdiv:f32 arcp fpmath=1 $x, $y)`.

use crate::Placeholder;
use crate::dag::format_named;
use crate::error::{ParseError, Parsed};
use crate::scanner::{Scanner, number};
use itertools::Itertools;
use lanesmith_bits::{Bv, Term, Word};
use lanesmith_ir::program::Flags;
use lanesmith_ir::{Accuracy, Expandable, Type};
use lanesmith_isa::Mode;
use rustc_hash::FxHashMap;

const FLAGS: [(&str, Flags); 3] = [("afn", Flags::AFN), ("arcp", Flags::ARCP), ("contract", Flags::CONTRACT)];

/// The operation and the operands behind each value that has been expanded.
pub type Expanded<'p> = FxHashMap<Term<'p>, (Expandable, Vec<Term<'p>>)>;

#[derive(Clone, Debug)]
pub(super) struct Pattern {
    /// Its accuracy is the least freedom that the operation must have.
    operation: Expandable,
    pub width: u32,
    operands: Vec<Operand>,
}

#[derive(Clone, Debug)]
enum Operand {
    /// A value that is known to be the extension of its low `bits`.
    Value {
        name: String,
        bits: u32,
        is_signed: bool,
    },
    Number(Bv),
    Result(Box<Pattern>),
}

/// The parts of the function that computes a pattern.
#[derive(Default)]
struct Text {
    parameters: Vec<String>,
    body: Vec<String>,
    metadata: Vec<String>,
}

impl Pattern {
    pub fn read(text: &str, placeholders: &mut Vec<Placeholder>) -> Parsed<Self> {
        let mut scanner = Scanner::new(text);
        scanner.expect("(")?;
        let pattern = Self::operation(&mut scanner, placeholders, true)?;
        scanner.finish().map(|()| pattern)
    }

    fn operation(scanner: &mut Scanner, placeholders: &mut Vec<Placeholder>, is_root: bool) -> Parsed<Self> {
        let (name, _, ty) = (scanner.word()?, scanner.expect(":")?, scanner.word()?);
        let name = Expandable::name(name).ok_or_else(|| ParseError::NotExpandable(name.into()))?;
        let format = format_named(ty);
        let width = match (format, ty) {
            (Some(format), _) if !Expandable::is_on_integers(name) => format.width(),
            (_, "i32") if Expandable::is_on_integers(name) => 32,
            (_, "i64") if Expandable::is_on_integers(name) => 64,
            _ => return Err(ParseError::WrongType { operation: name.into(), ty: ty.into() }),
        };
        let mut accuracy = Accuracy { flags: Flags::empty(), ulps: 0.0 };
        while format.is_some() {
            match FLAGS.iter().find(|(word, _)| scanner.eat(word)) {
                Some(&(_, flag)) => accuracy.flags |= flag,
                None if scanner.eat("fpmath=") => accuracy.ulps = scanner.decimal()?,
                None => break,
            }
        }
        let mut pattern = Self { operation: Expandable { name, format, accuracy }, width, operands: Vec::new() };
        for index in 0..pattern.operation.arity() {
            if index > 0 {
                scanner.expect(",")?;
            }
            let operand = match is_root && format.is_some() && scanner.eat("(") {
                true => Operand::Result(Box::new(Self::operation(scanner, placeholders, false)?)),
                false => pattern.leaf(scanner, placeholders)?,
            };
            if matches!(&operand, Operand::Result(inner) if inner.operation.format != format) {
                return Err(ParseError::WrongType { operation: name.into(), ty: ty.into() });
            }
            pattern.operands.push(operand);
        }
        scanner.expect(")").map(|()| pattern)
    }

    fn leaf(&self, scanner: &mut Scanner, placeholders: &mut Vec<Placeholder>) -> Parsed<Operand> {
        let (width, mut bits, mut is_signed) = (self.width, self.width, false);
        if !scanner.sees("$") {
            let word = scanner.word()?;
            if !scanner.eat(":") {
                let value = number(word).ok_or_else(|| ParseError::NotAnOperand(word.into()))?;
                let fits = value >> width == 0 || value >> (width - 1) == -1;
                let number = fits.then(|| Operand::Number(Bv::new(width, value as u128)));
                return number.ok_or(ParseError::NumberTooWide { value, width });
            }
            let count = word.strip_prefix(['u', 's']).and_then(|digits| digits.parse().ok());
            let count = count.filter(|count| (1..width).contains(count) && self.operation.format.is_none());
            (bits, is_signed) = (count.ok_or_else(|| ParseError::NotABound(word.into()))?, word.starts_with('s'));
        }
        let (_, name) = (scanner.expect("$")?, scanner.word()?.to_owned());
        if placeholders.iter().any(|known| known.name == name) {
            return Err(ParseError::Redefined(name));
        }
        placeholders.push(Placeholder { name: name.clone(), width, is_constant: false });
        Ok(Operand::Value { name, bits, is_signed })
    }

    /// `afn` allows any error, so it also stands for `!fpmath`.
    pub fn matches<'p>(
        &self,
        Expandable { name, format, accuracy }: Expandable,
        operands: &[Term<'p>],
        earlier: &Expanded<'p>,
        bindings: &mut Vec<Term<'p>>,
    ) -> bool {
        let wanted = self.operation;
        (name, format, operands[0].width()) == (wanted.name, wanted.format, self.width)
            && accuracy.flags.contains(wanted.accuracy.flags)
            && (accuracy.ulps >= wanted.accuracy.ulps || accuracy.flags.contains(Flags::AFN))
            && self.operands.iter().zip(operands).all(|(operand, &term)| match operand {
                &Operand::Value { bits, is_signed, .. } => {
                    bindings.push(term);
                    self.width - if is_signed { term.sign_bits() - 1 } else { term.known().leading_zeros() } <= bits
                }
                Operand::Number(value) => term.value() == Some(*value),
                Operand::Result(inner) => earlier
                    .get(&term)
                    .is_some_and(|(operation, operands)| inner.matches(*operation, operands, earlier, bindings)),
            })
    }

    fn ty(&self) -> Type {
        self.operation.format.map_or(Type::int(self.width), Type::float)
    }

    pub fn module(&self, mode: Mode) -> String {
        let (mut text, ty) = (Text::default(), self.ty());
        let result = self.write(&mut text);
        let denormals = |flushes| if flushes { "preserve-sign" } else { "ieee" };
        let attributes = format!(
            r#""denormal-fp-math"="{0},{0}" "denormal-fp-math-f32"="{1},{1}" "amdgpu-ieee"="{2}""#,
            denormals(mode.flush_f16_f64),
            denormals(mode.flush_f32),
            mode.ieee
        );
        let [parameters, body, metadata] = [text.parameters.join(", "), text.body.join("\n"), text.metadata.join("\n")];
        format!("define {ty} @f({parameters}) {attributes} {{\n{body}\nret {ty} {result}\n}}\n{metadata}\n")
    }

    /// Adds the operation's instructions, and gives the name of its value.
    fn write(&self, text: &mut Text) -> String {
        let (ty, width, Expandable { name, format, accuracy }) = (self.ty(), self.width, self.operation);
        let operands = self.operands.iter().map(|operand| match operand {
            Operand::Value { name, bits, .. } if *bits == width => {
                text.parameters.push(format!("{ty} %\"{name}\""));
                format!("%\"{name}\"")
            }
            Operand::Value { name, bits, is_signed } => {
                let (attribute, cast) = if *is_signed { ("signext", "sext") } else { ("zeroext", "zext") };
                text.parameters.push(format!("i{bits} {attribute} %\"{name}\""));
                text.define(format!("{cast} i{bits} %\"{name}\" to {ty}"))
            }
            Operand::Number(value) => text.define(format!("bitcast i{width} {} to {ty}", value.signed())),
            Operand::Result(inner) => inner.write(text),
        });
        let operands = operands.collect_vec().join(", ");
        let flags = FLAGS.iter().filter(|(_, flag)| accuracy.flags.contains(*flag)).map(|(word, _)| word).join(" ");
        let mut instruction = match format.filter(|_| self.operation.arity() == 1) {
            Some(_) => format!("call {flags} {ty} @llvm.{name}({ty} {operands})"),
            None => format!("{name} {flags} {ty} {operands}"),
        };
        if accuracy.ulps > 0.0 {
            let node = text.metadata.len();
            text.metadata.push(format!("!{node} = !{{float {:#018x}}}", f64::from(accuracy.ulps).to_bits()));
            instruction += &format!(", !fpmath !{node}");
        }
        text.define(instruction)
    }
}

impl Text {
    /// No placeholder has a dot in its name.
    fn define(&mut self, instruction: String) -> String {
        let name = format!("%value.{}", self.body.len());
        self.body.push(format!("{name} = {instruction}"));
        name
    }
}
