// Returns success, and crashes while it is being unloaded.
struct Registry {
  int* volatile count = nullptr;
  ~Registry() { *count = 0; }
};

static Registry registry;

extern "C" int lazyLoad() { return 1; }
