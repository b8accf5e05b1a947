// new and delete in target regions, and in the constructor and destructor of a global object.
#include <new>

#include "cases.h"

#pragma omp begin declare target
struct alignas(128) Wide {
  int value = 5;
};

struct Table {
  int *values = new int[100];
  Table() {
    int local[4];
    fill(local, 4, 9);
    fill(values, 100, local[0]);
  }
  ~Table() { delete[] values; }
};
static Table table;
#pragma omp end declare target

CASE(allocates_with_new) {
  int wrong = 0;
#pragma omp target teams distribute parallel for reduction(+ : wrong)
  for (int n = 1; n < 200; n++) {
    int *array = new int[n];
    auto *wide = static_cast<Wide *>(hide(new Wide));
    auto *wides = static_cast<Wide *>(hide(new Wide[3]));
    fill(array, n, n);
    wrong += count_wrong(array, n, n) + count_wrong(table.values, 100, 9) + (wide->value != wides[2].value);
    wrong += (reinterpret_cast<uintptr_t>(wide) | reinterpret_cast<uintptr_t>(wides)) % 128 != 0;
    delete[] array;
    delete wide;
    delete[] wides;
  }
  EXPECT_EQ(wrong, 0);
  expect_used_and_empty();
}
