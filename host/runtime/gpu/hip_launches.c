/* Every route by which the HIP runtime starts a compiled-in kernel or waits for one. */
#include "runtime/gpu/vendor.h"

#define LAUNCH_PARAMETERS(shared_type) \
  (const void *kernel, dim3 grid, dim3 block, void **arguments, shared_type shared, gpu_stream stream)
#define LAUNCH_ARGUMENTS (kernel, grid, block, arguments, shared, stream)

WH_WRAP_LAUNCH(hipLaunchKernel, LAUNCH_PARAMETERS(size_t), LAUNCH_ARGUMENTS) /* <<<>>> and hipLaunchKernelGGL */
WH_WRAP_LAUNCH(hipLaunchKernel_spt, LAUNCH_PARAMETERS(size_t), LAUNCH_ARGUMENTS)
WH_WRAP_LAUNCH(hipLaunchCooperativeKernel, LAUNCH_PARAMETERS(unsigned), LAUNCH_ARGUMENTS)
WH_WRAP_LAUNCH(hipLaunchCooperativeKernel_spt, LAUNCH_PARAMETERS(unsigned), LAUNCH_ARGUMENTS)
WH_WRAP_LAUNCH(hipExtLaunchKernel,
               (const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared, gpu_stream stream,
                hipEvent_t start, hipEvent_t stop, int flags),
               (kernel, grid, block, arguments, shared, stream, start, stop, flags))
WH_WRAP_LAUNCH(hipLaunchByPtr, (const void *kernel), (kernel))
WH_WRAP_LAUNCH(hipStreamBeginCapture, (gpu_stream stream, hipStreamCaptureMode mode), (stream, mode))
WH_WRAP_LAUNCH(hipGraphLaunch, (hipGraphExec_t graph, gpu_stream stream), (graph, stream))

WH_WRAP_WAIT(hipDeviceSynchronize, (void), ())
WH_WRAP_WAIT(hipStreamSynchronize, (gpu_stream stream), (stream))
WH_WRAP_WAIT(hipEventSynchronize, (hipEvent_t event), (event))
WH_WRAP_WAIT(hipMemcpy, (void *to, const void *from, size_t bytes, gpu_copy_kind kind), (to, from, bytes, kind))
