//! Random straight-line IR from four `i32` to one, defined and deterministic on every input.

use fastrand::Rng;
use std::fmt::Write;

#[derive(Clone, Copy, PartialEq)]
struct Type {
    element: &'static str,
    bits: u32,
    lanes: u32,
}

const fn ty(element: &'static str, bits: u32, lanes: u32) -> Type {
    Type { element, bits, lanes }
}

const WORD: Type = ty("i32", 32, 1);
const INTEGERS: [Type; 8] = [
    WORD,
    WORD,
    ty("i8", 8, 1),
    ty("i16", 16, 1),
    ty("i16", 16, 1),
    ty("i64", 64, 1),
    ty("i16", 16, 2),
    ty("i8", 8, 4),
];
const FLOATS: [Type; 5] =
    [ty("float", 32, 1), ty("half", 16, 1), ty("double", 64, 1), ty("half", 16, 2), ty("float", 32, 2)];

impl Type {
    fn of(self, element: &str) -> String {
        if self.lanes == 1 { element.into() } else { format!("<{} x {element}>", self.lanes) }
    }

    fn name(self) -> String {
        self.of(self.element)
    }

    fn splat(self, value: impl std::fmt::Display) -> String {
        if self.lanes == 1 { value.to_string() } else { format!("splat ({} {value})", self.element) }
    }

    fn is_float(self) -> bool {
        !self.element.starts_with('i')
    }
}

/// The kinds of operation that a function may hold although `lli` cannot run them.
#[derive(Clone, Copy)]
pub struct Extras {
    pub approximations: bool,
    pub dot_products: bool,
}

struct Builder<'r> {
    random: &'r mut Rng,
    text: String,
    count: u32,
    extras: Extras,
}

/// The lines that compute `%result` from `%a0` to `%a3`.
pub fn body(random: &mut Rng, extras: Extras) -> String {
    let mut builder = Builder { random, text: String::new(), count: 0, extras };
    let ty = builder.any_type();
    let value = builder.value(ty, 3);
    let word = builder.reinterpret(&value, ty, WORD);
    builder.text + &format!("  %result = bitcast i32 {word} to i32\n")
}

impl Builder<'_> {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn any_type(&mut self) -> Type {
        if self.random.u8(..5) < 3 { self.pick(&INTEGERS) } else { self.pick(&FLOATS) }
    }

    fn emit(&mut self, operation: String) -> String {
        self.count += 1;
        writeln!(self.text, "  %t{} = {operation}", self.count).unwrap();
        format!("%t{}", self.count)
    }

    fn call(&mut self, name: &str, ty: Type, arguments: &[&str], tail: &str) -> String {
        let typed: Vec<_> = arguments.iter().map(|argument| format!("{} {argument}", ty.name())).collect();
        self.emit(format!("call {} @llvm.{name}({}{tail})", ty.name(), typed.join(", ")))
    }

    fn binary(&mut self, name: &str, ty: Type, a: &str, b: &str) -> String {
        self.emit(format!("{name} {} {a}, {b}", ty.name()))
    }

    fn cast(&mut self, name: &str, value: &str, from: &str, to: &str) -> String {
        if from == to { value.into() } else { self.emit(format!("{name} {from} {value} to {to}")) }
    }

    /// A value's bits as another type. A NaN becomes 1.0 first, since its pattern is not fixed.
    fn reinterpret(&mut self, value: &str, from: Type, to: Type) -> String {
        let mut value = value.to_owned();
        if from.is_float() {
            let (nan, name) = (self.binary("fcmp uno", from, &value, &value), from.name());
            value = self.emit(format!("select {} {nan}, {name} {}, {name} {value}", from.of("i1"), from.splat("1.0")));
        }
        let (have, want) = (from.bits * from.lanes, to.bits * to.lanes);
        let (wide, narrow) = (format!("i{have}"), format!("i{want}"));
        value = self.cast("bitcast", &value, &from.name(), &wide);
        if want < have && (have == 64 || self.random.bool()) {
            let high = self.emit(format!("lshr {wide} {value}, {}", have - want));
            value = if have == 64 { self.emit(format!("xor {wide} {value}, {high}")) } else { high };
        }
        let resize = if want < have { "trunc" } else { self.pick(&["zext", "sext"]) };
        value = self.cast(resize, &value, &wide, &narrow);
        if want == 64 && have < 64 && self.random.u8(..4) > 0 {
            let argument = format!("%a{}", self.random.u8(..4));
            let high = self.cast("zext", &argument, "i32", "i64");
            let high = self.emit(format!("shl i64 {high}, 32"));
            value = self.emit(format!("xor i64 {value}, {high}"));
        }
        self.cast("bitcast", &value, &narrow, &to.name())
    }

    fn constant(&mut self, ty: Type) -> String {
        if ty.is_float() {
            return ty.splat(self.pick(&["0.0", "-0.0", "0.5", "1.0", "-2.0", "4.0", "3.0", "-0.375", "255.0"]));
        }
        let any = self.random.i64(..);
        let value = self.pick(&[1, -1, 7, 64, -16, -17, 255, 0xff00, 0x7fff, 0xff_ffff, 0x3f80_0000, any, any]);
        ty.splat(value << (64 - ty.bits) >> (64 - ty.bits))
    }

    fn operand(&mut self, ty: Type, depth: u32) -> String {
        let depth = depth.saturating_sub(self.random.u32(..2));
        if self.random.u8(..4) == 0 { self.constant(ty) } else { self.value(ty, depth) }
    }

    fn value(&mut self, ty: Type, depth: u32) -> String {
        let Some(depth) = depth.checked_sub(1) else {
            let argument = format!("%a{}", self.random.u8(..4));
            return self.reinterpret(&argument, WORD, ty);
        };
        match self.random.u8(..10) {
            0 => {
                let from = self.any_type();
                let value = self.value(from, depth);
                self.reinterpret(&value, from, ty)
            }
            1 => self.selection(ty, depth),
            2 if ty.lanes == 1 => self.conversion(ty, depth),
            2 => {
                let (a, b) = (self.value(ty, depth), self.value(ty, depth));
                let lanes: Vec<_> = (0..ty.lanes).map(|_| format!("i32 {}", self.random.u32(..2 * ty.lanes))).collect();
                self.emit(format!(
                    "shufflevector {0} {a}, {0} {b}, {1} <{2}>",
                    ty.name(),
                    ty.of("i32"),
                    lanes.join(", ")
                ))
            }
            _ if ty.is_float() => self.float(ty, depth),
            _ => self.integer(ty, depth),
        }
    }

    fn selection(&mut self, ty: Type, depth: u32) -> String {
        let compared = Some(self.any_type()).filter(|other| other.lanes == 1 || other.lanes == ty.lanes).unwrap_or(ty);
        let comparison = match compared.is_float() {
            true => format!("fcmp {}{}", self.pick(&["o", "u"]), self.pick(&["eq", "ne", "lt", "le", "gt", "ge"])),
            false => {
                format!("icmp {}", self.pick(&["eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"]))
            }
        };
        let (a, b) = (self.value(compared, depth), self.operand(compared, 0));
        let condition = self.binary(&comparison, compared, &a, &b);
        let (a, b) = (self.value(ty, depth), self.operand(ty, depth));
        self.emit(format!("select {} {condition}, {1} {a}, {1} {b}", compared.of("i1"), ty.name()))
    }

    fn conversion(&mut self, to: Type, depth: u32) -> String {
        let from =
            if to.is_float() && self.random.bool() { self.pick(&INTEGERS[..5]) } else { self.pick(&FLOATS[..3]) };
        let value = self.value(from, depth);
        let name = match (from.is_float(), to.is_float()) {
            (true, true) if from.bits < to.bits => "fpext",
            (true, true) => "fptrunc",
            (false, _) => self.pick(&["sitofp", "uitofp"]),
            (true, false) => {
                let name = self.pick(&["fptosi", "fptoui"]);
                return self.emit(format!("call {} @llvm.{name}.sat({} {value})", to.name(), from.name()));
            }
        };
        self.cast(name, &value, &from.name(), &to.name())
    }

    fn integer(&mut self, ty: Type, depth: u32) -> String {
        let (a, b) = (self.value(ty, depth), self.operand(ty, depth));
        match self.random.u8(..12) {
            0 | 1 => {
                let (name, amount) =
                    (self.pick(&["shl", "lshr", "ashr"]), self.binary("and", ty, &b, &ty.splat(ty.bits - 1)));
                self.binary(name, ty, &a, &amount)
            }
            2..5 => {
                let name = self.pick(&["smin", "smax", "umin", "umax", "uadd.sat", "usub.sat", "sadd.sat", "ssub.sat"]);
                self.call(name, ty, &[&a, &b], "")
            }
            5 => match self.pick(&["ctpop", "bitreverse", "bswap", "abs", "ctlz", "cttz", "fshl", "fshr"]) {
                "bswap" if ty.bits == 8 => a,
                name @ ("abs" | "ctlz" | "cttz") => self.call(name, ty, &[&a], ", i1 false"),
                name @ ("fshl" | "fshr") => {
                    let amount = self.operand(ty, 0);
                    self.call(name, ty, &[&a, &b, &amount], "")
                }
                name => self.call(name, ty, &[&a], ""),
            },
            6 if ty.lanes == 1 && ty.bits < 64 => {
                let (name, constant) =
                    (self.pick(&["udiv", "sdiv", "urem", "srem"]), self.pick(&["3", "7", "10", "16"]));
                self.binary(name, ty, &a, if self.extras.approximations { &b } else { constant })
            }
            7..10 if ty == WORD && self.extras.dot_products => {
                let (sum, clamp) = (self.value(ty, depth), self.random.bool());
                self.call("amdgcn.udot4", ty, &[&a, &b, &sum], &format!(", i1 {clamp}"))
            }
            _ => {
                let name = self.pick(&["add", "add", "sub", "mul", "mul", "and", "or", "xor"]);
                self.binary(name, ty, &a, &b)
            }
        }
    }

    fn float(&mut self, ty: Type, depth: u32) -> String {
        let (a, b) = (self.value(ty, depth), self.operand(ty, depth));
        match self.random.u8(..if self.extras.approximations { 13 } else { 10 }) {
            0 => self.emit(format!("fneg {} {a}", ty.name())),
            1 | 2 => {
                let name = self.pick(&["fabs", "fabs", "floor", "ceil", "trunc", "roundeven"]);
                self.call(name, ty, &[&a], "")
            }
            3 => {
                let name = self.pick(&["minimum", "maximum"]);
                self.call(name, ty, &[&a, &b], "")
            }
            4 => {
                let c = self.operand(ty, depth);
                self.call("fma", ty, &[&a, &b, &c], "")
            }
            5 => {
                let sign = self.reinterpret(&b, ty, ty);
                self.call("copysign", ty, &[&a, &sign], "")
            }
            6 if ty.lanes == 1 && self.random.bool() => {
                let exponent = self.value(INTEGERS[2], 0);
                let exponent = self.cast("sext", &exponent, "i8", "i32");
                self.call("ldexp", ty, &[&a], &format!(", i32 {exponent}"))
            }
            10 => self.binary("fdiv", ty, &a, &b),
            11 | 12 => self.call("sqrt", ty, &[&a], ""),
            _ => {
                let name = self.pick(&["fadd", "fsub", "fmul"]);
                self.binary(name, ty, &a, &b)
            }
        }
    }
}
