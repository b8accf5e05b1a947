// The emulator from C++.
#include <vector>

#include "cmocka_with_prerequisites.h"
#include "new_and_delete.h"

static uint64_t live_blocks() {
  wh_stats stats;
  assert_int_equal(wh_heap_stats(&stats), WH_OK);
  return stats.total.live_blocks;
}

static void new_and_delete_are_ours_only_in_a_kernel(void ** /*state*/) {
  std::vector<Objects> on_host(1);
  Objects *objects = on_host.data();
  WH_LAUNCH(create_objects, 1, 1, objects);
  assert_int_equal(live_blocks(), kObjectBlocks);
  assert_int_equal(reinterpret_cast<uintptr_t>(objects->wide) % 512 + reinterpret_cast<uintptr_t>(objects->wides) % 512,
                   0);
  WH_LAUNCH(destroy_objects, 1, 1, objects);
  assert_int_equal(live_blocks(), 0);
  assert_int_equal(objects->deaths, 3);
  WH_LAUNCH(create_too_much, 1, 1, objects, size_t{1} << 30);
  assert_null(objects->many);
}

template <class T>
static __global__ void add_to(T *sum, T own) {
  own += threadIdx.y;
  atomicAdd(sum, own);
}

static void arguments_are_evaluated_once_and_copied(void ** /*state*/) {
  unsigned sum = 0;
  unsigned next = 10;
  WH_LAUNCH(add_to, dim3(2), dim3(2, 2), &sum, next++);
  assert_int_equal(sum, 8 * 10 + 4);
  assert_int_equal(next, 11);
}

int main() {
  const CMUnitTest tests[] = {cmocka_unit_test(new_and_delete_are_ours_only_in_a_kernel),
                              cmocka_unit_test(arguments_are_evaluated_once_and_copied)};
  return cmocka_run_group_tests(tests, nullptr, nullptr);
}
