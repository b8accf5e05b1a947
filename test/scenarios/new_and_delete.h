// Every form of new and delete that the GPU compilers accept.
#pragma once

#include <warpheap/emu.h>

#include <new>

struct alignas(512) Wide {
  int value = 3;
};

struct Counted final {
  int *deaths = nullptr;
  __device__ virtual ~Counted() { ++*deaths; }
};

struct Objects {
  int *one, *many;
  Wide *wide, *wides;
  Counted *counted, *counteds;
  int deaths;
};
constexpr int kObjectBlocks = 6;

static __global__ void create_objects(Objects *o) {
  o->one = new int(7);
  o->many = new int[5000]();
  o->wide = new Wide;
  o->wides = new Wide[3];
  o->counted = new Counted;
  o->counteds = new Counted[2];
  o->counted->deaths = o->counteds[0].deaths = o->counteds[1].deaths = &o->deaths;
}

static __global__ void destroy_objects(Objects *o) {
  o->deaths += *o->one + o->many[4999] + o->wides[2].value - 10;
  delete o->one;
  delete[] o->many;
  delete o->wide;
  delete[] o->wides;
  delete o->counted;
  delete[] o->counteds;
}

static __global__ void create_too_much(Objects *o, size_t count) { o->many = new int[count]; }
