/* Step 2.2: channels. */
#include <weft/channel.h>
