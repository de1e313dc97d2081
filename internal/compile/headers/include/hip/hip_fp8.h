#include <hiploader/device/fp8.h>
