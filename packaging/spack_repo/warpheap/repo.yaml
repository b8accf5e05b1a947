repo:
  namespace: warpheap
  api: v2.0
