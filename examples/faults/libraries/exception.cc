// Lets a C++ exception escape.
#include <stdexcept>

namespace model {
void load(int layers) {
  if (layers < 1) throw std::runtime_error("a model needs a layer");
}
}  // namespace model

extern "C" int lazyLoad() {
  model::load(0);
  return 1;
}
