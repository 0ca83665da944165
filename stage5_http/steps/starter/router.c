/* Steps 5.2 and 5.4: routes. */
#include <weft/http_router.h>
