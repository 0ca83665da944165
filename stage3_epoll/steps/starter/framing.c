/* Step 3.5: length-prefixed frames. */
#include <weft/framing.h>
