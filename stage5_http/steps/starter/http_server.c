/* Steps 5.2 to 5.4: requests, responses and the HTTP server. Split this file when it grows. */
#include <weft/http_server.h>
