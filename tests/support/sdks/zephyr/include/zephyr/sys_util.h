/* These stand in for those of Zephyr's macros that could clash. */
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CLAMP(x, low, high) MIN(MAX(x, low), high)
#define BIT(n) (1UL << (n))
#define ROUND_UP(x, step) (((x) + (step) - 1) / (step) * (step))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof *(array))
#define KB(n) ((n) * 1024)
#define EMPTY
#define min(a, b) MIN(a, b)
#define max(a, b) MAX(a, b)
#define clamp(x, low, high) CLAMP(x, low, high)
