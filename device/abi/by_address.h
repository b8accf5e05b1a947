/* The functions behind the header's macros, for programs that take their address or declare them themselves. One file
 * of each back end includes this. */
WH_EXPORT void *(SafeMalloc)(size_t size, const char *label) { return wh_malloc_at_(size, label, "@"); }
WH_EXPORT void *(SafeFree)(void *p, const char *label) { return wh_free_at_(p, label, "@"); }
WH_EXPORT void *(wh_aligned_alloc)(size_t alignment, size_t size) {
  return wh_aligned_alloc_at_(alignment, size, nullptr, "aligned_alloc@");
}
WH_EXPORT void *(wh_calloc)(size_t count, size_t size) { return wh_calloc_at_(count, size, nullptr, "calloc@"); }
WH_EXPORT void *(wh_realloc)(void *p, size_t size) { return wh_realloc_at_(p, size, nullptr, "realloc@"); }
