include "llvm/Target/Target.td"

def StandInInstrInfo : InstrInfo;
def StandIn : Target { let InstructionSet = StandInInstrInfo; }

def sub0 : SubRegIndex<32, 0>;
def sub1 : SubRegIndex<32, 32>;
def lo16 : SubRegIndex<16, 0>;
def hi16 : SubRegIndex<16, 16>;
class StandInPair<string low, string high, list<SubRegIndex> indices>
    : RegisterWithSubRegs<NAME, [!cast<Register>(low), !cast<Register>(high)]> {
  let SubRegIndices = indices;
}
foreach bank = ["VGPR", "SGPR"] in {
  foreach word = [bank#0, bank#1] in {
    def ""#word#"Lo" : Register<word#".l">;
    def ""#word#"Hi" : Register<word#".h">;
    def ""#word : StandInPair<word#"Lo", word#"Hi", [lo16, hi16]>;
  }
  def bank#Pair : StandInPair<bank#0, bank#1, [sub0, sub1]>;
}
def MASK : Register<"mask">;
def SCC : Register<"scc">;

class StandInClass<list<ValueType> types, int size, dag registers>
    : RegisterClass<"AMDGPU", types, size, registers>;
defvar HalfTypes = [i16, f16, bf16];
defvar WordTypes = [i32, f32, v2i16, v2f16, v2bf16, i16, f16, bf16];
defvar PairTypes = [i64, f64, v2i32, v2f32, v4i16, v4f16];
def VGPR_16
    : StandInClass<HalfTypes, 16, (add VGPR0Lo, VGPR0Hi, VGPR1Lo, VGPR1Hi)>;
def VGPR_32 : StandInClass<WordTypes, 32, (add VGPR0, VGPR1)>;
def SReg_32 : StandInClass<WordTypes, 32, (add SGPR0, SGPR1)>;
def VS_32 : StandInClass<WordTypes, 32, (add VGPR_32, SReg_32)>;
def VReg_64 : StandInClass<PairTypes, 64, (add VGPRPair)>;
def SReg_64 : StandInClass<PairTypes, 64, (add SGPRPair)>;
def VS_64 : StandInClass<PairTypes, 64, (add VReg_64, SReg_64)>;
def SReg_1 : StandInClass<[i1], 32, (add MASK)> { let Size = 32; }
def SCC_CLASS : StandInClass<[i1], 1, (add SCC)>;
def VSrc_b32 : RegisterOperand<VS_32>;
def VSrc_b64 : RegisterOperand<VS_64>;
def SSrc_b32 : RegisterOperand<SReg_32>;
def SSrc_b64 : RegisterOperand<SReg_64>;

class StandInInst<dag results, dag operands, list<Register> implicit = []>
    : Instruction {
  let Namespace = "AMDGPU";
  let OutOperandList = results;
  let InOperandList = operands;
  let Defs = implicit;
  let hasSideEffects = 0;
}

def TruePredicate : Predicate<"true">;
class GCNPat<dag source, dag result> : Pat<source, result> {
  Predicate SubtargetPredicate = TruePredicate;
  Predicate True16Predicate = TruePredicate;
  list<Predicate> OtherPredicates = [];
  let Predicates =
      !listconcat([SubtargetPredicate, True16Predicate], OtherPredicates);
}

def VOP3Mods : ComplexPattern<untyped, 2, "SelectVOP3Mods">;
def IMMPopCount : SDNodeXForm<imm, [{
  unsigned Count = N->getAPIntValue().popcount();
  return CurDAG->getTargetConstant(Count, SDLoc(N), MVT::i32);
}]>;

class StandInUnary<SDPatternOperator op, code test>
    : PatFrag<(ops node:$a), (op $a), test>;
class StandInBinary<SDPatternOperator op, code test>
    : PatFrag<(ops node:$a, node:$b), (op $a, $b), test>;
class HasOneUseUnaryOp<SDPatternOperator op>
    : StandInUnary<op, "return N->hasOneUse();">;
class HasOneUseBinOp<SDPatternOperator op>
    : StandInBinary<op, "return N->hasOneUse();">;
class HasOneUseTernaryOp<SDPatternOperator op>
    : PatFrag<(ops node:$a, node:$b, node:$c), (op $a, $b, $c),
              "return N->hasOneUse();">;
class DivergentUnaryFrag<SDPatternOperator op>
    : StandInUnary<op, "return N->isDivergent();">;
class DivergentBinFrag<SDPatternOperator op>
    : StandInBinary<op, "return N->isDivergent();">;
class UniformUnaryFrag<SDPatternOperator op>
    : StandInUnary<op, "return !N->isDivergent();">;
class UniformBinFrag<SDPatternOperator op>
    : StandInBinary<op, "return !N->isDivergent();">;

