/* A kernel node runs on the device that was current when it was added, whichever launches the graph. */
#include "runtime/gpu/vendor.h"

WH_WRAP_LAUNCH(cudaGraphAddKernelNode,
               (cudaGraphNode_t * node, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count,
                const struct cudaKernelNodeParams *kernel),
               (node, graph, after, count, kernel))
WH_WRAP_LAUNCH(cudaGraphAddNode,
               (cudaGraphNode_t * node, cudaGraph_t graph, const cudaGraphNode_t *after, const cudaGraphEdgeData *edges,
                size_t count, struct cudaGraphNodeParams *what),
               (node, graph, after, edges, count, what))
