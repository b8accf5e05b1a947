/* A graph whose adjacency lists grow inside a kernel. The same file builds for a GPU and for the emulator. */
#include <warpheap/emu.h>

enum { VERTICES = 16384, BLOCK_THREADS = 256, MOST_EDGES = 8192 };

typedef struct vertex {
  unsigned *neighbours;
  unsigned degree, capacity;
} vertex;

__device__ vertex graph[VERTICES];

static __device__ unsigned scramble(unsigned x) { return (x ^ x >> 15) * 2654435761U >> 7; }

static __device__ void add_edge(vertex *v, unsigned neighbour) {
  if (v->degree == v->capacity) {
    unsigned capacity = v->capacity ? 2 * v->capacity : 4;
    unsigned *longer = (unsigned *)wh_realloc(v->neighbours, capacity * sizeof *longer);
    if (!longer) return; /* warpheap says why on stderr */
    v->neighbours = longer;
    v->capacity = capacity;
  }
  v->neighbours[v->degree++] = neighbour;
}

/* A few hubs have thousands of neighbours, and most vertices a handful. */
static __global__ void grow(void) {
  unsigned id = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned degree = 2 + MOST_EDGES / (1 + scramble(id + 1) % 4096);
  for (unsigned n = 0; n < degree; n++) add_edge(&graph[id], scramble(id * 31 + n) % VERTICES);
}

static __global__ void tear_down(void) { free(graph[blockIdx.x * blockDim.x + threadIdx.x].neighbours); }

int main(void) {
  wh_stats stats;
  WH_LAUNCH(grow, VERTICES / BLOCK_THREADS, BLOCK_THREADS);
  if (wh_heap_stats(&stats) != WH_OK) return EXIT_FAILURE;
  printf("%d vertices have grown their adjacency lists:\n\n", VERTICES);
  wh_print_stats(&stats, stdout);

  WH_LAUNCH(tear_down, VERTICES / BLOCK_THREADS, BLOCK_THREADS);
  if (wh_heap_stats(&stats) != WH_OK || wh_heap_check() != WH_OK) return EXIT_FAILURE;
  printf("\nAfter tearing the graph down, %llu blocks are live.\n", (unsigned long long)stats.total.live_blocks);
  return EXIT_SUCCESS;
}
