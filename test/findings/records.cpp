// Wherever C++ lets a program call a wrapper, the site has a record, whether or not it runs.
#include "kernels.h"

#pragma omp begin declare target
template <class First, class Second>
struct Pair {
  First first;
  Second second;
};

template <class T>
DEVICE void *in_template() {
  return SafeMalloc(sizeof(T), "template");  // line: template
}

// clang-format off
inline DEVICE void *in_inline() { return SafeMalloc(5, "a\"b\\c\t" "\x41\101"); }  // line: inline
// clang-format on

DEVICE void *never_called(const char *label) {
  SafeFree(wh_calloc(2, 3), "dropped");  // line: never
  return SafeMalloc(7, label);           // line: variable
}

struct Member {
  void *block = SafeMalloc(9, "member");  // line: member
};
#pragma omp end declare target

KERNEL(all_forms) {
  Member member;
  auto lambda = [] { return SafeMalloc(sizeof(Pair<int, int>), "comma"); };  // line: lambda
  void *blocks[] = {in_template<int>(), in_template<double>(), member.block, lambda(), a.size ? in_inline() : nullptr};
  for (void *block : blocks) SafeFree(block, "all");  // line: all
}

int main() { RUN(all_forms, (arguments{0, 0, 0, 1})); }
