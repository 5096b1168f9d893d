//! The straight-line view: its problems and their places, and the values that its instructions compute.

use lanesmith_bits::{Level, Pool, Term};
use lanesmith_ir::{Access, Element, Host, HostError, Module, ProblemKind};

struct NoHost;

impl<'p> Host<'p> for NoHost {
    fn load(&mut self, _: Access<'p, '_>) -> Result<Vec<Element<Term<'p>>>, HostError> {
        Err(HostError::Load)
    }

    fn store(&mut self, _: Access<'p, '_>, _: Vec<Element<Term<'p>>>) -> Result<(), HostError> {
        Err(HostError::Store)
    }

    fn target_intrinsic(&mut self, name: &str, _: &[Term<'p>], _: u32) -> Result<Term<'p>, HostError> {
        Err(HostError::Intrinsic(name.into()))
    }
}

/// The scalars of one instruction's result, with every choice zero.
fn result(ty: &str, instruction: &str) -> String {
    let module = Module::read(&format!("define {ty} @f() {{\n %r = {instruction}\n ret {ty} %r\n}}")).unwrap();
    let pool = Pool::new(Level::Constant);
    let outcome = module.definitions[0].function.as_ref().unwrap().evaluate(&pool, &[], &mut NoHost).unwrap();
    let value = |term| Term::evaluate(&[term], |_| 0)[0];
    let show = |element: &Element<_>| {
        if value(element.poison).is_set() { "poison".into() } else { format!("{:x}", value(element.bits).bits()) }
    };
    if value(outcome.undefined).is_set() {
        "undefined".into()
    } else {
        outcome.result.iter().map(show).collect::<Vec<_>>().join(" ")
    }
}

#[test]
fn instructions_and_intrinsics_follow_the_language_reference() {
    for (ty, instruction, expected) in [
        ("<2 x i8>", "add nuw <2 x i8> <i8 254, i8 255>, splat (i8 1)", "ff poison"),
        ("<2 x i8>", "sub nsw <2 x i8> <i8 -127, i8 -128>, splat (i8 1)", "80 poison"),
        ("<2 x i8>", "mul nsw <2 x i8> <i8 -64, i8 64>, splat (i8 2)", "80 poison"),
        ("<2 x i8>", "shl nuw <2 x i8> <i8 1, i8 2>, splat (i8 7)", "80 poison"),
        ("<2 x i8>", "lshr <2 x i8> splat (i8 128), <i8 7, i8 8>", "1 poison"),
        ("<2 x i8>", "ashr exact <2 x i8> <i8 -4, i8 -3>, splat (i8 1)", "fe poison"),
        ("<2 x i8>", "or disjoint <2 x i8> <i8 2, i8 3>, splat (i8 1)", "3 poison"),
        ("<2 x i4>", "trunc nsw <2 x i8> <i8 -8, i8 8> to <2 x i4>", "8 poison"),
        ("<2 x i9>", "zext nneg <2 x i8> <i8 127, i8 128> to <2 x i9>", "7f poison"),
        ("<2 x i1>", "icmp samesign ult <2 x i8> <i8 1, i8 -1>, splat (i8 2)", "1 poison"),
        ("i8", "sdiv i8 -128, -1", "undefined"),
        ("i8", "srem i8 -7, 2", "ff"),
        ("i8", "freeze i8 poison", "0"),
        ("i8", "select i1 true, i8 5, i8 poison", "5"),
        ("i8", "extractelement <3 x i8> <i8 1, i8 2, i8 3>, i32 3", "poison"),
        ("<2 x i8>", "shufflevector <1 x i8> <i8 1>, <1 x i8> <i8 2>, <2 x i32> <i32 1, i32 poison>", "2 poison"),
        ("i16", "bitcast <2 x i8> <i8 1, i8 2> to i16", "201"),
        ("<3 x i8>", "fptoui <3 x float> <float -0.5, float 255.5, float 256.0> to <3 x i8>", "0 ff poison"),
        ("<2 x i8>", "fptosi <2 x float> <float -128.5, float -129.0> to <2 x i8>", "80 poison"),
        ("half", "fadd nnan half 0xH7C00, 0xHFC00", "poison"),
        ("half", "fmul ninf half 0xH7BFF, 2.0", "poison"),
        ("half", "fsub half 0xH7C00, 0xH7C00", "7e00"),
        ("i1", "fcmp ueq float 0x7FF8000000000000, 1.0", "1"),
        ("i8", "call i8 @llvm.abs.i8(i8 -128, i1 true)", "poison"),
        ("i8", "call i8 @llvm.cttz.i8(i8 0, i1 false)", "8"),
        ("i8", "call i8 @llvm.fshl.i8(i8 1, i8 128, i8 9)", "3"),
        ("i8", "call i8 @llvm.sshl.sat.i8(i8 -65, i8 1)", "80"),
        ("i8", "call range(i8 0, 4) i8 @llvm.ctpop.i8(i8 15)", "poison"),
        ("i8", "call noundef i8 @llvm.smax.i8(i8 poison, i8 1)", "undefined"),
        ("{ i8, i1 }", "call { i8, i1 } @llvm.umul.with.overflow.i8(i8 16, i8 17)", "10 1"),
        ("i8", "call i8 @llvm.vector.reduce.smin.v2i8(<2 x i8> <i8 1, i8 -1>)", "ff"),
        ("i8", "call i8 @llvm.fptosi.sat.i8.f32(float 1000.0)", "7f"),
        ("half", "call half @llvm.round.f16(half -2.5)", "c200"),
        ("half", "call half @llvm.minimum.f16(half 0.0, half -0.0)", "8000"),
        ("half", "call half @llvm.maxnum.f16(half 0xH7E00, half 1.0)", "3c00"),
        ("{ half, i32 }", "call { half, i32 } @llvm.frexp.f16.i32(half 8.0)", "3800 4"),
    ] {
        assert_eq!(result(ty, instruction), expected, "{instruction}");
    }
}

#[test]
fn a_problem_has_its_place_and_costs_only_its_function() {
    use ProblemKind::*;
    for (line, kind, column, mention) in [
        ("%r = add i32 %a, %missing", Invalid, 18, "%missing is not defined"),
        ("%r = add i16 %a, 1", Invalid, 14, "has type i32"),
        ("%r = zext i32 %a to i8", Invalid, 6, "cannot take"),
        ("%r = add i32 %a 1", Invalid, 17, "expected `,`"),
        ("%r = add %a, 1", Invalid, 10, "expected a type, found %a"),
        ("br label %next", Unsupported, 1, "control flow"),
        ("%r = call i32 @after(i32 %a)", Unsupported, 15, "a call to @after"),
        ("%r = call i32 asm \"s_nop 0\", \"=v\"()", Unsupported, 15, "inline assembly"),
        ("%r = alloca i32, addrspace(5)", Unsupported, 6, "private memory"),
    ] {
        let text =
            format!("define i32 @f(i32 %a) {{\n{line}\nret i32 %a\n}}\ndefine i32 @after(i32 %a) {{\nret i32 %a\n}}");
        let module = Module::read(&text).unwrap();
        let problem = module.definitions[0].function.as_ref().unwrap_err();
        assert_eq!((problem.kind, problem.place.line, problem.place.column), (kind, 2, column), "{line}");
        assert!(problem.message.contains(mention) && module.definitions[1].function.is_ok(), "{problem}");
    }
}

#[test]
fn a_function_that_inlines_itself_is_unsupported() {
    let module =
        Module::read("define i32 @f(i32 %a) alwaysinline {\n %r = call i32 @f(i32 %a)\n ret i32 %r\n}").unwrap();
    assert_eq!(module.definitions[0].function.as_ref().unwrap_err().kind, ProblemKind::Unsupported);
}

#[test]
fn reading_only_the_views_gives_the_same_functions() {
    let text = "define i8 @f(i8 %a) #0 {\n %r = call i8 @g(i8 %a)\n ret i8 %r\n}
        define i8 @g(i8 %a) alwaysinline {\n %r = add i8 %a, 1\n ret i8 %r\n}
        attributes #0 = { \"target-cpu\"=\"gfx900\" }";
    let [whole, views] = [Module::read(text), Module::read_views(text)].map(Result::unwrap);
    for (whole, view) in whole.definitions.iter().zip(&views.definitions) {
        assert!(view.function.is_ok() && view.procedure.is_none() && view.processor == whole.processor);
        assert_eq!(format!("{:?}", view.function), format!("{:?}", whole.function));
    }
}

#[test]
fn no_prefix_of_a_file_makes_the_reader_panic() {
    let text = include_str!("../../examples/verify/kernels.ll");
    let usable = |end: usize| {
        Module::read(&text[..end])
            .map_or(0, |module| module.definitions.iter().filter(|definition| definition.function.is_ok()).count())
    };
    assert_eq!((0..=text.len()).map(usable).max(), Some(text.matches("\ndefine").count()));
}
