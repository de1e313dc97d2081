// Recurses until the stack runs out.
int descend(int depth) {
  volatile char frame[256] = {1};
  return depth < 1000000 ? descend(depth + 1) + frame[0] : 0;
}

int lazyLoad(void) { return descend(0); }
