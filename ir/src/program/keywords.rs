//! The keywords of instructions and symbols, each listed once for the reader and the printer.

use std::fmt;

macro_rules! keywords {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident $text:literal),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $($(#[$variant_doc])* $variant),*
        }

        impl $name {
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text),*
                }
            }

            pub fn named(word: &str) -> Option<Self> {
                match word {
                    $($text => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
                out.write_str(self.name())
            }
        }
    };
}

keywords! {
    Opcode {
        Ret "ret", Br "br", Switch "switch", IndirectBr "indirectbr", Invoke "invoke", CallBr "callbr",
        Resume "resume", CatchSwitch "catchswitch", CatchRet "catchret", CleanupRet "cleanupret",
        Unreachable "unreachable",
        Add "add", Sub "sub", Mul "mul", UDiv "udiv", SDiv "sdiv", URem "urem", SRem "srem",
        Shl "shl", LShr "lshr", AShr "ashr", And "and", Or "or", Xor "xor",
        FAdd "fadd", FSub "fsub", FMul "fmul", FDiv "fdiv", FRem "frem", FNeg "fneg",
        Trunc "trunc", ZExt "zext", SExt "sext", FpTrunc "fptrunc", FpExt "fpext",
        FpToUi "fptoui", FpToSi "fptosi", UiToFp "uitofp", SiToFp "sitofp",
        PtrToInt "ptrtoint", PtrToAddr "ptrtoaddr", IntToPtr "inttoptr", BitCast "bitcast",
        AddrSpaceCast "addrspacecast",
        ExtractElement "extractelement", InsertElement "insertelement", ShuffleVector "shufflevector",
        ExtractValue "extractvalue", InsertValue "insertvalue",
        Alloca "alloca", Load "load", Store "store", Fence "fence", CmpXchg "cmpxchg", AtomicRmw "atomicrmw",
        GetElementPtr "getelementptr",
        ICmp "icmp", FCmp "fcmp", Phi "phi", Select "select", Freeze "freeze", Call "call", VaArg "va_arg",
        LandingPad "landingpad", CatchPad "catchpad", CleanupPad "cleanuppad",
        /// Such as `#dbg_value(…)`.
        DebugRecord "<debug record>",
        /// A statement that the reader could not take apart.
        Unread "<unread>",
    }
}

keywords! {
    /// The condition of an `icmp` or `fcmp`. In an `fcmp`, the `U` stands for "unordered".
    Predicate {
        Eq "eq", Ne "ne", Slt "slt", Sle "sle", Sgt "sgt", Sge "sge", Ult "ult", Ule "ule", Ugt "ugt", Uge "uge",
        False "false", Oeq "oeq", One "one", Olt "olt", Ole "ole", Ogt "ogt", Oge "oge", Ord "ord",
        Uno "uno", Ueq "ueq", Une "une", True "true",
    }
}

keywords! {
    /// The ordering of an atomic access or a fence.
    Ordering {
        Unordered "unordered", Monotonic "monotonic", Acquire "acquire", Release "release", AcqRel "acq_rel",
        SeqCst "seq_cst",
    }
}

keywords! {
    /// The operation of an `atomicrmw`.
    Update {
        Xchg "xchg", Add "add", Sub "sub", And "and", Nand "nand", Or "or", Xor "xor",
        Max "max", Min "min", UMax "umax", UMin "umin",
        FAdd "fadd", FSub "fsub", FMax "fmax", FMin "fmin", FMaximum "fmaximum", FMinimum "fminimum",
        UIncWrap "uinc_wrap", UDecWrap "udec_wrap", USubCond "usub_cond", USubSat "usub_sat",
    }
}

keywords! {
    Linkage {
        Private "private", Internal "internal", AvailableExternally "available_externally",
        LinkOnce "linkonce", LinkOnceOdr "linkonce_odr", Weak "weak", WeakOdr "weak_odr", Common "common",
        Appending "appending", ExternWeak "extern_weak", External "external",
    }
}

impl Opcode {
    pub fn is_terminator(self) -> bool {
        use Opcode::*;
        matches!(self, Ret | Br | Switch | IndirectBr | Invoke | CallBr | Unreachable)
            || matches!(self, Resume | CatchSwitch | CatchRet | CleanupRet)
    }

    /// Whether the two operands and the result all have one type.
    pub fn is_binary(self) -> bool {
        use Opcode::*;
        matches!(self, Add | Sub | Mul | UDiv | SDiv | URem | SRem | Shl | LShr | AShr | And | Or | Xor)
            || matches!(self, FAdd | FSub | FMul | FDiv | FRem)
    }

    pub fn is_commutative(self) -> bool {
        use Opcode::*;
        matches!(self, Add | Mul | And | Or | Xor | FAdd | FMul)
    }

    pub fn is_comparison(self) -> bool {
        matches!(self, Opcode::ICmp | Opcode::FCmp)
    }

    pub fn is_cast(self) -> bool {
        use Opcode::*;
        matches!(self, Trunc | ZExt | SExt | FpTrunc | FpExt | FpToUi | FpToSi | UiToFp | SiToFp)
            || matches!(self, PtrToInt | PtrToAddr | IntToPtr | BitCast | AddrSpaceCast)
    }

    /// `sext` or `zext`.
    pub fn extension(signed: bool) -> Self {
        if signed { Opcode::SExt } else { Opcode::ZExt }
    }
}

impl Predicate {
    /// Whether this comparison opcode has the predicate.
    pub fn suits(self, opcode: Opcode) -> bool {
        use Predicate::*;
        match self {
            Ult | Ule | Ugt | Uge => opcode.is_comparison(),
            Eq | Ne | Slt | Sle | Sgt | Sge => opcode == Opcode::ICmp,
            _ => opcode == Opcode::FCmp,
        }
    }
}

bitflags::bitflags! {
    /// The words that modify an opcode.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u32 {
        const INBOUNDS = 1;
        const NUSW = 1 << 1;
        const NUW = 1 << 2;
        const NSW = 1 << 3;
        const EXACT = 1 << 4;
        const DISJOINT = 1 << 5;
        const NNEG = 1 << 6;
        const SAMESIGN = 1 << 7;
        const REASSOC = 1 << 8;
        const NNAN = 1 << 9;
        const NINF = 1 << 10;
        const NSZ = 1 << 11;
        const ARCP = 1 << 12;
        const CONTRACT = 1 << 13;
        const AFN = 1 << 14;
        const ATOMIC = 1 << 15;
        const WEAK = 1 << 16;
        const VOLATILE = 1 << 17;
        const INALLOCA = 1 << 18;
        const SWIFTERROR = 1 << 19;
        const TAIL = 1 << 20;
        const MUSTTAIL = 1 << 21;
        const NOTAIL = 1 << 22;
        /// The `cleanup` of a `landingpad`.
        const CLEANUP = 1 << 23;
        /// The `unwind to caller` of a `catchswitch` or `cleanupret`.
        const TO_CALLER = 1 << 24;
    }
}

impl Flags {
    /// The fast-math flags that allow results which no formula bounds.
    pub const INEXACT: Self = Self::REASSOC.union(Self::ARCP).union(Self::AFN);
    pub const FAST: Self = Self::INEXACT.union(Self::NNAN).union(Self::NINF).union(Self::NSZ).union(Self::CONTRACT);
    /// The flags that add poison or allow other results. Dropping one always gives a valid refinement.
    pub const FREEDOMS: Self = Self::from_bits_retain(Self::ATOMIC.bits() - 1);

    /// The words that stand before `call`.
    pub(crate) const PREFIXES: [(Self, &str); 3] =
        [(Self::TAIL, "tail"), (Self::MUSTTAIL, "musttail"), (Self::NOTAIL, "notail")];

    /// The words that follow an opcode, in the order that LLVM expects.
    #[rustfmt::skip]
    pub(crate) const WORDS: [(Self, &str); 21] = [
        (Self::INBOUNDS, "inbounds"), (Self::NUSW, "nusw"), (Self::NUW, "nuw"), (Self::NSW, "nsw"),
        (Self::EXACT, "exact"), (Self::DISJOINT, "disjoint"), (Self::NNEG, "nneg"), (Self::SAMESIGN, "samesign"),
        (Self::FAST, "fast"), (Self::REASSOC, "reassoc"), (Self::NNAN, "nnan"), (Self::NINF, "ninf"),
        (Self::NSZ, "nsz"), (Self::ARCP, "arcp"), (Self::CONTRACT, "contract"), (Self::AFN, "afn"),
        (Self::ATOMIC, "atomic"), (Self::WEAK, "weak"), (Self::VOLATILE, "volatile"),
        (Self::INALLOCA, "inalloca"), (Self::SWIFTERROR, "swifterror"),
    ];
}
