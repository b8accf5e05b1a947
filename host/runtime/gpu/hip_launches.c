/* Every route by which the HIP runtime starts a compiled-in kernel or waits for one. */
#include "runtime/gpu/vendor.h"

WH_WRAP_PLAIN(hipLaunchKernel, size_t) /* <<<>>> and hipLaunchKernelGGL */
WH_WRAP_PLAIN(hipLaunchKernel_spt, size_t)
WH_WRAP_PLAIN(hipLaunchCooperativeKernel, unsigned)
WH_WRAP_PLAIN(hipLaunchCooperativeKernel_spt, unsigned)
WH_WRAP_LAUNCH(hipExtLaunchKernel,
               (const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared, gpu_stream stream,
                hipEvent_t start, hipEvent_t stop, int flags),
               (kernel, grid, block, arguments, shared, stream, start, stop, flags), , kernel, block, shared, stream)
WH_WRAP_START(hipLaunchByPtr, (const void *kernel), (kernel))
WH_WRAP_START(hipStreamBeginCapture, (gpu_stream stream, hipStreamCaptureMode mode), (stream, mode))
WH_WRAP_START(hipGraphLaunch, (hipGraphExec_t graph, gpu_stream stream), (graph, stream))

WH_WRAP_WAIT(hipDeviceSynchronize, (void), ())
WH_WRAP_WAIT(hipStreamSynchronize, (gpu_stream stream), (stream))
WH_WRAP_WAIT(hipEventSynchronize, (hipEvent_t event), (event))
WH_WRAP_WAIT(hipMemcpy, (void *to, const void *from, size_t bytes, gpu_copy_kind kind), (to, from, bytes, kind))
