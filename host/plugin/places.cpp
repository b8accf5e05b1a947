// A pass for clang that gives each device call of malloc and its kin its file and line, by sending it to the twin that
// takes them. LLVM has no C interface for plug-ins.
#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Passes/PassPlugin.h>

namespace {

using llvm::StringRef;

bool is_for_a_gpu(const llvm::Module &module) {
  StringRef triple = module.getTargetTriple();
  return triple.find("nvptx") == 0 || triple.find("amdgcn") == 0;
}

// The twin has these arguments, a label and a place, and returns a pointer.
struct Twin {
  const char *name;
  unsigned arguments;
};

Twin twin_of(StringRef name) {
  return llvm::StringSwitch<Twin>(name)
      .Cases("malloc", "wh_hip_malloc", {"wh_malloc_at_", 1})
      .Cases("free", "wh_hip_free", "omp_free", {"wh_free_at_", 1})
      .Case("calloc", {"wh_calloc_at_", 2})
      .Case("realloc", {"wh_realloc_at_", 2})
      .Case("aligned_alloc", {"wh_aligned_alloc_at_", 2})
      .Case("omp_alloc", {"wh_omp_alloc_at_", 2})
      .Case("omp_aligned_alloc", {"wh_omp_aligned_alloc_at_", 3})
      .Case("omp_calloc", {"wh_omp_calloc_at_", 3})
      .Case("omp_aligned_calloc", {"wh_omp_aligned_calloc_at_", 4})
      .Case("omp_realloc", {"wh_omp_realloc_at_", 4})
      .Default({nullptr, 0});
}

// The toolchain's headers define these inline over the heap's calls. Returns what the program called, or nothing.
StringRef wrapped_call(const llvm::DISubprogram *function) {
  if (!function) return "";
  StringRef file = function->getFilename();
  if (!file.contains("_wrapper") && !file.contains("/hip/")) return "";
  StringRef name = function->getName();
  return name.consume_front("operator ") || name == "malloc" || name == "free" ? name : "";
}

// Without optimisation they would stay calls, and all have the header's line.
struct InlineWrappers : llvm::PassInfoMixin<InlineWrappers> {
  static bool isRequired() { return true; }
  static llvm::PreservedAnalyses run(llvm::Module &module, llvm::ModuleAnalysisManager & /*analyses*/) {
    if (!is_for_a_gpu(module)) return llvm::PreservedAnalyses::all();
    for (llvm::Function &function : module) {
      if (wrapped_call(function.getSubprogram()).empty()) continue;
      function.removeFnAttr(llvm::Attribute::OptimizeNone);
      function.removeFnAttr(llvm::Attribute::NoInline);
      function.addFnAttr(llvm::Attribute::AlwaysInline);
    }
    return llvm::PreservedAnalyses::none();
  }
};

// "CALL@FILE:LINE", as device/safe/record.h has it.
std::string place_of(const llvm::CallInst &call) {
  StringRef name = call.getCalledFunction()->getName();
  name.consume_front("wh_hip_");
  const llvm::DILocation *at = call.getDebugLoc();
  for (; at->getInlinedAt(); at = at->getInlinedAt()) {
    StringRef wrapper = wrapped_call(at->getScope()->getSubprogram());
    if (wrapper.empty()) break;
    name = wrapper;
  }
  return at->getLine() ? (name + "@" + at->getFilename() + ":" + llvm::Twine(at->getLine())).str() : (name + "@").str();
}

void redirect(llvm::CallInst *call, Twin twin) {
  llvm::IRBuilder<> builder(call);
  llvm::PointerType *pointer = llvm::PointerType::get(call->getContext(), 0);
  llvm::Module &module = *call->getModule();
  llvm::SmallVector<llvm::Value *> arguments(call->arg_begin(), call->arg_begin() + twin.arguments);
  // HIP passes blocks as integers.
  if (call->getType()->isVoidTy()) arguments[0] = builder.CreateBitOrPointerCast(arguments[0], pointer);
  llvm::Value *place = builder.CreateGlobalString(place_of(*call), "wh_place", 1, &module);
  arguments.append({llvm::ConstantPointerNull::get(pointer), builder.CreateAddrSpaceCast(place, pointer)});
  llvm::SmallVector<llvm::Type *> types;
  for (const llvm::Value *argument : arguments) types.push_back(argument->getType());
  llvm::CallInst *replacement = builder.CreateCall(
      module.getOrInsertFunction(twin.name, llvm::FunctionType::get(pointer, types, false)), arguments);
  replacement->setConvergent();
  replacement->setDoesNotThrow();
  replacement->addFnAttr(llvm::Attribute::NoCallback);
  if (!call->getType()->isVoidTy())
    call->replaceAllUsesWith(builder.CreateBitOrPointerCast(replacement, call->getType()));
  call->eraseFromParent();
}

// It runs last, so that LLVM has removed or merged what it can.
struct AddPlaces : llvm::PassInfoMixin<AddPlaces> {
  static bool isRequired() { return true; }
  static llvm::PreservedAnalyses run(llvm::Module &module, llvm::ModuleAnalysisManager & /*analyses*/) {
    if (!is_for_a_gpu(module)) return llvm::PreservedAnalyses::all();
    for (llvm::Function &function : module) {
      for (llvm::Instruction &instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
        auto *call = llvm::dyn_cast<llvm::CallInst>(&instruction);
        const llvm::Function *callee = call ? call->getCalledFunction() : nullptr;
        if (!callee || !callee->isDeclaration() || !call->getDebugLoc()) continue;
        Twin twin = twin_of(callee->getName());
        if (twin.name && call->arg_size() >= twin.arguments) redirect(call, twin);
      }
    }
    return llvm::PreservedAnalyses::none();
  }
};

void add_passes(llvm::PassBuilder &builder) {
  builder.registerPipelineStartEPCallback(
      [](llvm::ModulePassManager &passes, llvm::OptimizationLevel /*level*/) { passes.addPass(InlineWrappers()); });
  builder.registerOptimizerLastEPCallback(
      [](llvm::ModulePassManager &passes, llvm::OptimizationLevel /*level*/) { passes.addPass(AddPlaces()); });
}

}  // namespace

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "warpheap", "1", add_passes};
}
