// Lets kernels share their state with a runtime that is an object file of its own. This file is
// added to both after preprocessing, so it has no directive.
//
// The variables must stay static to the optimiser, and not be marked as used: else it takes any pointer to reach
// them, and vectorises no kernel. So only the assembler is told to export them. That this function might be
// called shows the optimiser that code elsewhere may read and change them.

namespace __hiploader {

[[gnu::used, gnu::cold, gnu::no_sanitize("thread", "alignment")]] static void share_state() {
  __asm__ volatile(
      ".irp name, _ZL9threadIdx, _ZL8blockIdx, _ZL8blockDim, _ZL7gridDim, _ZN11__hiploaderL9schedulerE, _ZN11__hiploaderL7runningE, "
      "_ZN11__hiploaderL5traceE, _ZN11__hiploaderL13place_in_loopE, _ZN11__hiploaderL14dynamic_sharedE\n"
      ".weak \\name\n.hidden \\name\n.endr"
      : "+r"(threadIdx.x), "+r"(blockIdx.x), "+r"(blockDim.x), "+r"(gridDim.x), "+r"(scheduler), "+r"(running),
        "+r"(trace), "+r"(place_in_loop), "+r"(dynamic_shared));
}

}  // namespace __hiploader
