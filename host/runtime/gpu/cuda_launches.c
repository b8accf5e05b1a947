/* Every route by which the CUDA runtime starts a kernel or waits for one. */
#include "runtime/gpu/vendor.h"

/* Under --default-stream per-thread, the headers add a suffix to a call's name. */
#define WH_WRAP_CONFIGURED(name)                                                                       \
  WH_WRAP_LAUNCH(name, (const cudaLaunchConfig_t *how, const void *kernel, void **arguments),          \
                 (how ? &copy : nullptr, kernel, arguments),                                           \
                 cudaLaunchConfig_t copy = how ? *how : (cudaLaunchConfig_t){}, kernel, copy.blockDim, \
                 copy.dynamicSmemBytes, copy.stream)
#define COPY_PARAMETERS (void *to, const void *from, size_t bytes, gpu_copy_kind kind)

WH_WRAP_PLAIN(__cudaLaunchKernel, size_t) /* <<<>>> */
WH_WRAP_PLAIN(__cudaLaunchKernel_ptsz, size_t)
WH_WRAP_PLAIN(cudaLaunchKernel, size_t)
WH_WRAP_PLAIN(cudaLaunchKernel_ptsz, size_t)
WH_WRAP_PLAIN(cudaLaunchCooperativeKernel, size_t)
WH_WRAP_PLAIN(cudaLaunchCooperativeKernel_ptsz, size_t)
WH_WRAP_CONFIGURED(cudaLaunchKernelExC)
WH_WRAP_CONFIGURED(cudaLaunchKernelExC_ptsz)
WH_WRAP_START(cudaStreamBeginCapture, (gpu_stream stream, enum cudaStreamCaptureMode mode), (stream, mode))
WH_WRAP_START(cudaStreamBeginCapture_ptsz, (gpu_stream stream, enum cudaStreamCaptureMode mode), (stream, mode))
WH_WRAP_START(cudaGraphLaunch, (cudaGraphExec_t graph, gpu_stream stream), (graph, stream))
WH_WRAP_START(cudaGraphLaunch_ptsz, (cudaGraphExec_t graph, gpu_stream stream), (graph, stream))

WH_WRAP_WAIT(cudaDeviceSynchronize, (void), ())
WH_WRAP_WAIT(cudaStreamSynchronize, (gpu_stream stream), (stream))
WH_WRAP_WAIT(cudaStreamSynchronize_ptsz, (gpu_stream stream), (stream))
WH_WRAP_WAIT(cudaEventSynchronize, (cudaEvent_t event), (event))
WH_WRAP_WAIT(cudaMemcpy, COPY_PARAMETERS, (to, from, bytes, kind))
WH_WRAP_WAIT(cudaMemcpy_ptds, COPY_PARAMETERS, (to, from, bytes, kind))
