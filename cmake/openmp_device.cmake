# cmake -P: builds what OpenMP needs for one architecture, into the current folder.
#   heap-ARCH.image     our device code, packaged for clang's linker
#   RUNTIME (its name)  a copy of LLVM's device runtime with our hooks, which clang links into each object file
#   runtime-ARCH.image  the same, packaged, which clang links instead under link-time optimisation
function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

set(compile ${TOOLS}/clang -std=gnu23 -O3 -ffreestanding -nostdlibinc -fconvergent-functions -nogpulib -fvisibility=hidden
  -gline-tables-only -fdebug-default-version=2 ${FLAGS})
if(ARCH MATCHES "^sm_")
  set(triple nvptx64-nvidia-cuda)
  list(APPEND compile --target=${triple} -march=${ARCH} --cuda-feature=+ptx78 -Wno-unknown-cuda-version)
  # Machine code, since only ptxas can cap registers, and a kernel is charged those of all that it can call.
  run(${compile} -S ${UNIT} -o heap-${ARCH}.ptx)
  run(${PTXAS} -arch=${ARCH} -c -lineinfo -maxrregcount=32 heap-${ARCH}.ptx -o heap-${ARCH}.o)
  set(heap heap-${ARCH}.o)
else()
  set(triple amdgcn-amd-amdhsa)
  list(APPEND compile --target=${triple} -mcpu=${ARCH} -Xclang -mcode-object-version=none)
  run(${compile} -g0 -c -emit-llvm ${UNIT} -o heap-${ARCH}.bc)
  set(heap heap-${ARCH}.bc)
endif()

cmake_path(GET RUNTIME FILENAME patched)
execute_process(COMMAND ${TOOLS}/llvm-dis ${RUNTIME} -o - OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
string(REGEX REPLACE "(\ndefine [^@]*)@__kmpc_(target_init|target_deinit|kernel_parallel)\\(" "\\1@wh_llvm_\\2(" text "${text}")
string(REGEX REPLACE "( call [^@\n]*)@malloc\\(" "\\1@wh_llvm_malloc(" text "${text}")
file(WRITE runtime-${ARCH}.ll "${text}declare i1 @__kmpc_kernel_parallel(ptr)\ndeclare ptr @wh_llvm_malloc(i64) nocallback nounwind\n")
run(${compile} -g0 -c -emit-llvm ${HOOKS} -o hooks-${ARCH}.bc)
run(${TOOLS}/llvm-link runtime-${ARCH}.ll --override=hooks-${ARCH}.bc -o hooked-${ARCH}.bc)
# LLVM's optimiser knows the entry points by name, and miscompiles kernels if their bodies lie in other functions.
run(${TOOLS}/opt -passes=always-inline hooked-${ARCH}.bc -o ${patched})

run(${TOOLS}/clang-offload-packager --image=file=${heap},triple=${triple},arch=${ARCH},kind=openmp -o heap-${ARCH}.image)
run(${TOOLS}/clang-offload-packager --image=file=${patched},triple=${triple},arch=${ARCH},kind=openmp -o runtime-${ARCH}.image)
