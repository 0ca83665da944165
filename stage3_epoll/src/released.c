/* For programs built against Weft 0.1.0, whose headers did not pass the size of a struct. Each
 * function here passes the size that its struct had then. These numbers never change. */
#include <weft/framing.h>
#include <weft/internal/sized.h>

RELEASED(weft_framer *, weft_framer_create, const struct weft_framing *framing)
{
    return weft_framer_create_sized(framing, 32);
}
