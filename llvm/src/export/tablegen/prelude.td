include "llvm/Target/Target.td"

def StandInInstrInfo : InstrInfo;
def StandIn : Target { let InstructionSet = StandInInstrInfo; }

def sub0 : SubRegIndex<32, 0>;
def sub1 : SubRegIndex<32, 32>;
def lo16 : SubRegIndex<16, 0>;
def hi16 : SubRegIndex<16, 16>;
foreach bank = ["VGPR", "SGPR"] in {
  foreach word = [bank#0, bank#1] in {
    def ""#word#"Lo" : Register<word#".l">;
    def ""#word#"Hi" : Register<word#".h">;
    def ""#word : RegisterWithSubRegs<word, [!cast<Register>(word#"Lo"), !cast<Register>(word#"Hi")]> {
      let SubRegIndices = [lo16, hi16];
    }
  }
  def bank#Pair : RegisterWithSubRegs<bank#"Pair", [!cast<Register>(bank#0), !cast<Register>(bank#1)]> {
    let SubRegIndices = [sub0, sub1];
  }
}
def MASK : Register<"mask">;

defvar WordTypes = [i32, f32, v2i16, v2f16, v2bf16, i16, f16, bf16];
defvar PairTypes = [i64, f64, v2i32, v2f32, v4i16, v4f16];
def VGPR_16 : RegisterClass<"AMDGPU", [i16, f16, bf16], 16, (add VGPR0Lo, VGPR0Hi, VGPR1Lo, VGPR1Hi)>;
def VGPR_32 : RegisterClass<"AMDGPU", WordTypes, 32, (add VGPR0, VGPR1)>;
def SReg_32 : RegisterClass<"AMDGPU", WordTypes, 32, (add SGPR0, SGPR1)>;
def VS_32 : RegisterClass<"AMDGPU", WordTypes, 32, (add VGPR_32, SReg_32)>;
def VReg_64 : RegisterClass<"AMDGPU", PairTypes, 64, (add VGPRPair)>;
def SReg_64 : RegisterClass<"AMDGPU", PairTypes, 64, (add SGPRPair)>;
def VS_64 : RegisterClass<"AMDGPU", PairTypes, 64, (add VReg_64, SReg_64)>;
def SReg_1 : RegisterClass<"AMDGPU", [i1], 32, (add MASK)> { let Size = 32; }

class StandInInst<dag results, dag operands> : Instruction {
  let Namespace = "AMDGPU";
  let OutOperandList = results;
  let InOperandList = operands;
  let hasSideEffects = 0;
}

def TruePredicate : Predicate<"true">;
class GCNPat<dag source, dag result> : Pat<source, result> {
  Predicate SubtargetPredicate = TruePredicate;
  Predicate True16Predicate = TruePredicate;
  list<Predicate> OtherPredicates = [];
  let Predicates = !listconcat([SubtargetPredicate, True16Predicate], OtherPredicates);
}

class StandInUnary<SDPatternOperator op, code test> : PatFrag<(ops node:$a), (op $a), test>;
class StandInBinary<SDPatternOperator op, code test> : PatFrag<(ops node:$a, node:$b), (op $a, $b), test>;
class HasOneUseUnaryOp<SDPatternOperator op> : StandInUnary<op, "return N->hasOneUse();">;
class HasOneUseBinOp<SDPatternOperator op> : StandInBinary<op, "return N->hasOneUse();">;
class HasOneUseTernaryOp<SDPatternOperator op>
    : PatFrag<(ops node:$a, node:$b, node:$c), (op $a, $b, $c), "return N->hasOneUse();">;
class DivergentUnaryFrag<SDPatternOperator op> : StandInUnary<op, "return N->isDivergent();">;
class DivergentBinFrag<SDPatternOperator op> : StandInBinary<op, "return N->isDivergent();">;
class UniformUnaryFrag<SDPatternOperator op> : StandInUnary<op, "return !N->isDivergent();">;
class UniformBinFrag<SDPatternOperator op> : StandInBinary<op, "return !N->isDivergent();">;

