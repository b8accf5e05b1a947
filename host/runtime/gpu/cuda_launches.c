/* Every route by which the CUDA runtime starts a kernel or waits for one. */
#include "runtime/gpu/vendor.h"

/* Under --default-stream per-thread, the headers add a suffix to a call's name. */
#define LAUNCH_PARAMETERS \
  (const void *kernel, dim3 grid, dim3 block, void **arguments, size_t shared, gpu_stream stream)
#define LAUNCH_ARGUMENTS (kernel, grid, block, arguments, shared, stream)
#define COPY_PARAMETERS (void *to, const void *from, size_t bytes, gpu_copy_kind kind)

WH_WRAP_LAUNCH(__cudaLaunchKernel, LAUNCH_PARAMETERS, LAUNCH_ARGUMENTS) /* <<<>>> */
WH_WRAP_LAUNCH(__cudaLaunchKernel_ptsz, LAUNCH_PARAMETERS, LAUNCH_ARGUMENTS)
WH_WRAP_LAUNCH(cudaLaunchKernel, LAUNCH_PARAMETERS, LAUNCH_ARGUMENTS)
WH_WRAP_LAUNCH(cudaLaunchKernel_ptsz, LAUNCH_PARAMETERS, LAUNCH_ARGUMENTS)
WH_WRAP_LAUNCH(cudaLaunchCooperativeKernel, LAUNCH_PARAMETERS, LAUNCH_ARGUMENTS)
WH_WRAP_LAUNCH(cudaLaunchCooperativeKernel_ptsz, LAUNCH_PARAMETERS, LAUNCH_ARGUMENTS)
WH_WRAP_LAUNCH(cudaLaunchKernelExC, (const cudaLaunchConfig_t *how, const void *kernel, void **arguments),
               (how, kernel, arguments))
WH_WRAP_LAUNCH(cudaLaunchKernelExC_ptsz, (const cudaLaunchConfig_t *how, const void *kernel, void **arguments),
               (how, kernel, arguments))
WH_WRAP_LAUNCH(cudaStreamBeginCapture, (gpu_stream stream, enum cudaStreamCaptureMode mode), (stream, mode))
WH_WRAP_LAUNCH(cudaStreamBeginCapture_ptsz, (gpu_stream stream, enum cudaStreamCaptureMode mode), (stream, mode))
WH_WRAP_LAUNCH(cudaGraphLaunch, (cudaGraphExec_t graph, gpu_stream stream), (graph, stream))
WH_WRAP_LAUNCH(cudaGraphLaunch_ptsz, (cudaGraphExec_t graph, gpu_stream stream), (graph, stream))

WH_WRAP_WAIT(cudaDeviceSynchronize, (void), ())
WH_WRAP_WAIT(cudaStreamSynchronize, (gpu_stream stream), (stream))
WH_WRAP_WAIT(cudaStreamSynchronize_ptsz, (gpu_stream stream), (stream))
WH_WRAP_WAIT(cudaEventSynchronize, (cudaEvent_t event), (event))
WH_WRAP_WAIT(cudaMemcpy, COPY_PARAMETERS, (to, from, bytes, kind))
WH_WRAP_WAIT(cudaMemcpy_ptds, COPY_PARAMETERS, (to, from, bytes, kind))
