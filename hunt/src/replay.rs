//! A failing input as others can run it: the assembly by `lanesmith run`, and the IR by `lli` on this computer.

use crate::case::Case;
use lanesmith_abi::Contract;
use lanesmith_bits::{Bv, Level, Pool, Term, Word};
use lanesmith_ir::program::{Call, Content, Item, ItemKind, Opcode, Operand, Value, Variable};
use lanesmith_ir::{
    Builder, Convention, Extension, Function, FunctionType, Name, Parameter, Procedure, Program, Scalar, Text, Type,
};
use lanesmith_isa::Target;
use lanesmith_proofs::Counterexample;

pub struct Replay {
    /// The argument of `run --set`.
    pub registers: String,
    /// A program that prints the expected values as the counterexample names them. `None` if only a GPU can run the case.
    pub host: Option<Program>,
}

fn given(example: &Counterexample, name: &str) -> u128 {
    example.inputs.iter().find(|(input, _)| input == name).map_or(0, |(_, value)| value.bits())
}

pub fn evaluated(term: Term, example: &Counterexample) -> Bv {
    Term::evaluate(&[term], |variable| variable.variable().map_or(0, |variable| given(example, &variable.name)))[0]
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

/// The type with integers in place of floats. `None` for pointers and aggregates.
fn as_integers(ty: &Type) -> Option<Type> {
    Some(ty.with_scalar(Scalar::Int(ty.scalar().filter(|scalar| !matches!(scalar, Scalar::Pointer(_)))?.width())))
}

/// The case, and a `main` that calls it on the failing input and prints each expected field of its result.
fn host(case: &Case, function: &Function, contract: &Contract, example: &Counterexample) -> Option<Program> {
    let (mut main, mut arguments, mut formats) = (Builder::new("main"), Vec::new(), Vec::new());
    for Parameter { name, ty, .. } in &function.parameters {
        let lane =
            |index| given(example, &if ty.count() == 1 { format!("%{name}") } else { format!("%{name}[{index}]") });
        arguments.push(main.cast(
            Opcode::BitCast,
            &Operand::integers(&as_integers(ty)?, |index| lane(index) as i128),
            ty,
        ));
    }
    let result = main.call(Call::to(Name::new("f")), &function.result, &Vec::from_iter(&arguments));
    let lanes = Type::Vector(result.ty.count() as u32, as_integers(&result.ty)?.scalar()?);
    let lanes = main.cast(Opcode::BitCast, &result, &lanes);
    let (word, pointer) = (Type::int(32), Type::Scalar(Scalar::Pointer(0)));
    let printf =
        Procedure { is_variadic: true, ..Procedure::declaration(Name::new("printf"), word.clone(), [pointer.clone()]) };
    let signature = FunctionType { result: word.clone(), parameters: vec![pointer.clone()], is_variadic: true };
    let print = Call { signature: Some(Type::Function(signature.into())), ..Call::to(printf.name.clone()) };
    let fields: Vec<_> =
        contract.results.iter().flat_map(|result| result.fields.iter().map(|field| (result.register, field))).collect();
    for (index, (register, field)) in fields.iter().enumerate() {
        let (low, width) = (field.low, field.value.bits.width());
        let name = if width == 32 { register.to_string() } else { format!("{register}[{}:{low}]", low + width - 1) };
        if !example.expected.iter().any(|(expected, _)| *expected == name) {
            continue;
        }
        let from = 32 * fields[..index].iter().filter(|(_, earlier)| earlier.scalar == field.scalar).count() as u32;
        let lane = main.extract_lane(&lanes, field.scalar as u64);
        let wide = main.cast(
            Opcode::extension(function.result_attributes.extension == Extension::Sign),
            &lane,
            &Type::int(256),
        );
        let part = main.field(&wide, from, &word);
        let format = string_constant(&format!("format{index}"), &format!("{name} = 0x%0{}x\n\0", width.div_ceil(4)));
        main.call(print.clone(), &word, &[&Operand::new(pointer.clone(), Value::Global(format.name.clone())), &part]);
        formats.push(Item::from(ItemKind::Variable(format.into())));
    }
    // These attributes are about the GPU's registers.
    let mut plain = Procedure { result_attributes: Vec::new(), ..case.procedure.clone() };
    plain.parameters.iter_mut().for_each(|parameter| parameter.attributes.clear());
    let mut program = Program::of([plain, main.finish(Some(Operand::integer(&word, 0))), printf]);
    program.items.extend(formats);
    Some(program)
}

fn string_constant(name: &str, text: &str) -> Variable {
    let ty = Type::Array(text.len() as u64, Type::int(8).into());
    let initialiser = Some(Operand::new(ty.clone(), Value::String(Text::new(text))));
    Variable::new(Name::new(name), Content::Data { is_constant: true, ty, initialiser })
}
