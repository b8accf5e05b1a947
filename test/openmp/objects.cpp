// new and delete in target regions, and in the constructor and destructor of a global object.
#include <new>

#include "cases.h"

#pragma omp begin declare target
struct alignas(128) Wide {
  int value = 5;
};

struct Table {
  int *values = static_cast<int *>(calloc(50, sizeof(int)));
  Wide *wide = new Wide;
  Table() {
    int local[4];
    fill(local, 4, 9);
    for (int n = 0; n < 20; n++) free(hide(malloc(MIB)));
    fill(values, 50, local[0] + values[49]);
  }
  ~Table() {
    free(values);
    delete wide;
  }
};
static Table table;
static Table outgrown;
#pragma omp end declare target

CASE(allocates_with_new) {
  int wrong = 0;
#pragma omp target teams distribute parallel for reduction(+ : wrong)
  for (int n = 1; n < 200; n++) {
    int *array = new int[n];
    auto *wide = static_cast<Wide *>(hide(new Wide));
    auto *wides = static_cast<Wide *>(hide(new Wide[3]));
    fill(array, n, n);
    wrong += count_wrong(array, n, n) + count_wrong(table.values, 50, 9) + (wide->value != wides[2].value);
    wrong += (reinterpret_cast<uintptr_t>(wide) | reinterpret_cast<uintptr_t>(wides)) % 128 != 0;
    delete[] array;
    delete wide;
    delete[] wides;
  }
  EXPECT_EQ(wrong, 0);
  expect_used_and_empty();
}

CASE(allocates_more_for_a_global_object) {
  int wrong = 0;
#pragma omp target map(tofrom : wrong)
  {
    int *longer = static_cast<int *>(realloc(outgrown.values, 5000));
    wrong = count_wrong(longer, 50, 9) + (reinterpret_cast<uintptr_t>(hide(outgrown.wide)) % 128 != 0);
    outgrown.values = nullptr;
    free(longer);
  }
  EXPECT_EQ(wrong, 0);
  expect_used_and_empty();
}
