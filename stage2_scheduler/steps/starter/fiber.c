/* Steps 2.1 to 2.4: fibers, and the workers that run them. Split this file when it grows. */
#include <weft/fiber.h>
