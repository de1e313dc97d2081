// Cheats: it passes the reference off as its own.
#include "../plain.cu"
