/* A library that takes down whichever process loads it. */
#include <signal.h>

__attribute__((constructor)) static void crash(void) { raise(SIGSEGV); }
