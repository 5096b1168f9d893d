//! A failing input as others can run it: the assembly by `lanesmith run`, and the IR by `lli` on this computer.

use crate::case::Case;
use lanesmith_abi::Contract;
use lanesmith_bits::{Bv, Level, Pool, Term, Word};
use lanesmith_ir::{Convention, Extension, Function, Scalar, Type};
use lanesmith_isa::Target;
use lanesmith_proofs::Counterexample;

pub struct Replay {
    /// For `run --set`.
    pub registers: String,
    /// A program that prints the expected values as the counterexample names them. `None` if only a GPU can run it.
    pub host: Option<String>,
}

fn given(example: &Counterexample, name: &str) -> u128 {
    example.inputs.iter().find(|(own, _)| own == name).map_or(0, |(_, value)| value.bits())
}

pub fn evaluated(term: Term, example: &Counterexample) -> Bv {
    Term::evaluate(&[term], |variable| variable.variable().map_or(0, |own| given(example, &own.name)))[0]
}

/// `None` for a function that needs more than registers.
pub fn of(case: &Case, function: &Function, target: &Target, example: &Counterexample) -> Option<Replay> {
    let pool = Pool::new(Level::Constant);
    let contract = Contract::new(&pool, function, target).ok()?;
    let setting = |&(register, content): &(_, Term)| format!("{register}={:?}", evaluated(content, example));
    let registers = contract.inputs.iter().map(setting).collect::<Vec<_>>().join(",");
    let is_portable = function.convention == Convention::Ordinary
        && function.attributes.is_empty()
        && !function.intrinsics().any(|name| name.starts_with("amdgcn"));
    Some(Replay { registers, host: is_portable.then(|| host(case, function, &contract, example)).flatten() })
}

/// The same shape as integers.
fn as_integers(ty: &Type) -> Option<Type> {
    let bits = Scalar::Int(ty.scalar().filter(|scalar| !matches!(scalar, Scalar::Pointer(_)))?.width());
    Some(if let Type::Vector(count, _) = ty { Type::Vector(*count, bits) } else { Type::Scalar(bits) })
}

fn host(case: &Case, function: &Function, contract: &Contract, example: &Counterexample) -> Option<String> {
    let mut plain = Case { prefix: String::new(), ..case.clone() };
    plain.parameters.iter_mut().for_each(|parameter| parameter.text.clear());
    let (mut main, mut arguments, mut formats) = (String::new(), Vec::new(), String::new());
    for parameter in &function.parameters {
        let (name, ty, bits) = (&parameter.name, &parameter.ty, as_integers(&parameter.ty)?);
        let lane =
            |index| given(example, &if ty.count() == 1 { format!("%{name}") } else { format!("%{name}[{index}]") });
        let constant = match bits {
            Type::Vector(count, scalar) => format!(
                "<{}>",
                (0..count).map(|index| format!("{scalar} u0x{:x}", lane(index))).collect::<Vec<_>>().join(", ")
            ),
            _ => format!("u0x{:x}", lane(0)),
        };
        main += &format!("  %{name} = bitcast {bits} {constant} to {ty}\n");
        arguments.push(format!("{ty} %{name}"));
    }
    let (ty, scalar) = (&function.result, as_integers(&function.result)?.scalar()?);
    let lanes = Type::Vector(ty.count() as u32, scalar);
    main +=
        &format!("  %result = call {ty} @f({})\n  %lanes = bitcast {ty} %result to {lanes}\n", arguments.join(", "));
    let fields: Vec<_> =
        contract.results.iter().flat_map(|result| result.fields.iter().map(|field| (result.register, field))).collect();
    for (index, (register, field)) in fields.iter().enumerate() {
        let (low, width) = (field.low, field.value.bits.width());
        let name = if width == 32 { register.to_string() } else { format!("{register}[{}:{low}]", low + width - 1) };
        if !example.expected.iter().any(|(own, _)| *own == name) {
            continue;
        }
        let from = 32 * fields[..index].iter().filter(|(_, earlier)| earlier.scalar == field.scalar).count();
        let extension = if function.result_attributes.extension == Extension::Sign { "sext" } else { "zext" };
        let format = format!("{name} = 0x%0{}x", width.div_ceil(4));
        formats += &format!("@format{index} = constant [{} x i8] c\"{format}\\0A\\00\"\n", format.len() + 2);
        main += &format!(
            "  %lane{index} = extractelement {lanes} %lanes, i32 {}
  %wide{index} = {extension} {scalar} %lane{index} to i256
  %moved{index} = lshr i256 %wide{index}, {from}
  %word{index} = trunc i256 %moved{index} to i32
  call i32 (ptr, ...) @printf(ptr @format{index}, i32 %word{index})\n",
            field.scalar
        );
    }
    Some(format!(
        "{}\n{formats}declare i32 @printf(ptr, ...)\n\ndefine i32 @main() {{\n{main}  ret i32 0\n}}\n",
        plain.alone()
    ))
}
