/* Our compile flags include this in every CUDA file. For an architecture that the library was not built for, nvlink
 * would silently use CUDA's own malloc; this reference makes it fail instead, with the reason as the symbol's name. */
#ifndef WARPHEAP_CUDA_LINK_CHECK_H
#define WARPHEAP_CUDA_LINK_CHECK_H

#ifdef __CUDACC_RDC__
extern "C" __attribute__((device)) const char warpheap_must_be_built_for_this_architecture;
static __attribute__((device, used)) const char *const wh_link_check_ = &warpheap_must_be_built_for_this_architecture;
#endif

#endif
