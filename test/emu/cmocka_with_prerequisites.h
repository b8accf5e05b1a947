#ifndef WH_TEST_CMOCKA_WITH_PREREQUISITES_H
#define WH_TEST_CMOCKA_WITH_PREREQUISITES_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#include <cmocka.h>
#ifdef __cplusplus
}
#endif

#endif
