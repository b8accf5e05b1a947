/* A kernel node runs on the device that was current when it was added, whichever launches the graph. */
#include "runtime/gpu/vendor.h"

WH_WRAP_LAUNCH(cudaGraphAddKernelNode,
               (cudaGraphNode_t * node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count,
                const struct cudaKernelNodeParams *kernel),
               (node, graph, after, count, kernel ? &copy : nullptr),
               struct cudaKernelNodeParams copy = kernel ? *kernel : (struct cudaKernelNodeParams){}, copy.func,
               copy.blockDim, copy.sharedMemBytes, nullptr)
WH_WRAP_LAUNCH(cudaGraphAddNode,
               (cudaGraphNode_t * node, cudaGraph_t graph, const cudaGraphNode_t *after, const cudaGraphEdgeData *edges,
                size_t count, struct cudaGraphNodeParams *what),
               (node, graph, after, edges, count, is_kernel ? &copy : what),
               bool is_kernel = what && what->type == cudaGraphNodeTypeKernel;
               struct cudaGraphNodeParams copy = is_kernel ? *what : (struct cudaGraphNodeParams){},
               is_kernel ? copy.kernel.func : nullptr, copy.kernel.blockDim, copy.kernel.sharedMemBytes, nullptr)
