// bcryptprimitives.dll, which Wine 8 lacks, and without which safetensors does not load.
#include <windows.h>

BOOLEAN NTAPI SystemFunction036(void* buffer, ULONG size);  // RtlGenRandom

__declspec(dllexport) BOOL ProcessPrng(void* buffer, SIZE_T size) {
  return SystemFunction036(buffer, size);
}
